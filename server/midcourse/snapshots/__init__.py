"""Capture, diff, undo and worktrees. The only package that imports git."""
