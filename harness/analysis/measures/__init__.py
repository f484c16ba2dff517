"""Two systems on each of their measures: those of graders, and the built-in ones."""
