"""The analyses behind `harness plan`."""
