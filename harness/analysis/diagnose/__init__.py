"""The analyses behind `harness diagnose`."""
