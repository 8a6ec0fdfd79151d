"""A planning agent for Emacs Org files."""

__version__ = "0.1.0"
