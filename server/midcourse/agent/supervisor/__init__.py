"""Watches each agent for drift: free rules, and a reviewing model if asked for."""
