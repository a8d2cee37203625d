"""A loopback Messages API that follows a script, for the demo, the tests and the benchmarks."""
