"""The command reference, from the commands' own help. `make docs` writes it to docs/commands.md."""

import click

from harness.cli import main


def commands(command=main, parent=None, name="harness"):
    """The context of every command and subcommand."""
    context = click.Context(command, parent, name, terminal_width=110, **(command.context_settings or {}))
    yield context
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from commands(command.get_command(context, child), context, child)


def reference():
    sections = [f"## {c.command_path}\n\n```text\n{c.get_help()}\n```\n" for c in commands()]
    return "\n".join(["# Commands\n\n`make docs` generates this page from `--help`.\n", *sections])


if __name__ == "__main__":
    print(reference(), end="")
