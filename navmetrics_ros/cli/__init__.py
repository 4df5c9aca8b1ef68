"""The `navmetrics` command: one module a subcommand."""
