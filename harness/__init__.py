"""Evaluate language models, and name a winner only when the evidence carries one."""
