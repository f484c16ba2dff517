"""One decision from several conditions: the primary measure, guards, floors, and the tasks of a suite."""
