"""The release, as in package.xml and setup.py."""

VERSION = "0.1.0"
