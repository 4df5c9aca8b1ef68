"""Why and where runs lost their time."""
