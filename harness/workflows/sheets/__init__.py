"""Labelling in a spreadsheet: blind sheets of a queue's cards, and reading them back."""
