"""A package, so that the `benchmarks` which some wheels install by mistake cannot hide these."""
