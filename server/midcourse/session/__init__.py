"""Opening and resuming sessions, settings and roles."""
