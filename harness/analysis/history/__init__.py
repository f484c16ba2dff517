"""A task's measures by commit, and the commits at which they really changed."""
