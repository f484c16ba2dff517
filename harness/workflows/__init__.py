"""The Python API, one function for each command: load, run, analyse, record."""
