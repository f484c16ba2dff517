"""Other tools' results, tasks and graders, in and out."""
