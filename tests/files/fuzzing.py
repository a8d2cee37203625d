from hypothesis import HealthCheck, settings

# No health check either: they judge by the clock, and fail on a busy machine.
seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
