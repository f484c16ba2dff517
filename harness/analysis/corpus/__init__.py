"""Metrics of a whole set of items, which are no plain mean of one value for each."""
