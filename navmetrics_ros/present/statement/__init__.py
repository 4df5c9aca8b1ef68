"""The printable statement of a period, for a customer."""
