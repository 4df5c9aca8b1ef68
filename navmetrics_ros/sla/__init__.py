"""Service-level rules, and the monitor that judges runs by them."""
