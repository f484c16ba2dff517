import json

import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of a task file, for your editor."""
    from harness.tasks.task import file_schema

    print(json.dumps(file_schema(), indent=2))
