"""Slash commands, for what the protocol has no request for."""
