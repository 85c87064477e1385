"""`python -m benchmarks` measures the scheduler against its targets. docs/performance.md has the method."""
