"""Tasks: items, a prompt, and how replies are graded."""
