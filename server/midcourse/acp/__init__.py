"""The Agent Client Protocol edge."""
