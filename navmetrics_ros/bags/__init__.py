"""The recorded feed."""
