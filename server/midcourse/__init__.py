"""Midcourse: a coding agent that can be corrected while it works."""

__version__ = "0.1.0"
