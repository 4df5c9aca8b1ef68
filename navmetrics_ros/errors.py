"""Errors that a user can act on. Each message is one line that names the cause."""


class NavmetricsError(Exception):
    """Bad input or a missing resource; commands print it and exit with 2."""


class SettingsError(NavmetricsError):
    """An unknown setting or a wrong value."""


class RecordError(NavmetricsError):
    """A run, or a run's context, that does not fit its format."""


class StoreError(NavmetricsError):
    """A source of runs that cannot be read or written."""


class NoSuchRunsError(NavmetricsError):
    """A name or value to group or filter by that no run has."""


class BagError(NavmetricsError):
    """A recording that cannot be scored."""
