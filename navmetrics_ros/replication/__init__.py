"""Gets runs from a robot to a monitor or a database, each exactly once."""
