"""Why and where a run lost its time: from what the meters noted, to its split and its events."""
