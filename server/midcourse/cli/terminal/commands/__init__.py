"""The slash commands: all of the protocol that has no key."""
