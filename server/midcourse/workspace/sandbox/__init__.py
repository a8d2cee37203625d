"""Confining a command to what undo covers."""
