"""Capture, diff, undo and worktrees."""
