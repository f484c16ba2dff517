"""The Python API: one file for each public function, and for each command that has none."""
