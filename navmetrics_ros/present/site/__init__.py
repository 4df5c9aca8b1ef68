"""The fleet's status site."""
