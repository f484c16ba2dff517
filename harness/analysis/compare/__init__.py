"""Comparing two systems: the result, and how its figures are found."""
