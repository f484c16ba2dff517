"""The command reference, from the commands' own help. `make docs` writes it to docs/commands.md."""

from collections import defaultdict

import click

from harness.cli import main

WIDTH = 110
EVERYWHERE = ("--help", "--json", "--logs")
OPENING = """# Commands

`make docs` generates this page. `harness COMMAND --help` has a command's full text, and explains its arguments.
Each command's own flags are listed with it, and those that several take are under [Shared flags](#shared-flags).
Nearly all take `--logs DIR` for the logs folder, and `--json` to print one JSON document.
"""


def commands(command=main, parent=None, name="harness"):
    """The context of every command and subcommand."""
    context = click.Context(command, parent, name, terminal_width=WIDTH, **(command.context_settings or {}))
    yield context
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from commands(command.get_command(context, child), context, child)


def flags_of(context):
    """Each flag with its help."""
    options = (p for p in context.command.params if isinstance(p, click.Option))
    return [p.get_help_record(context) for p in options if set(p.opts).isdisjoint(EVERYWHERE)]


def listing(flags):
    formatter = click.HelpFormatter(width=WIDTH)
    formatter.write_dl(flags)
    return f"```text\n{formatter.getvalue()}```\n"


def reference():
    contexts = list(commands())[1:]
    takers = defaultdict(list)
    for context in contexts:
        for flag in flags_of(context):
            takers[flag].append(context.command_path.removeprefix("harness "))
    parts = [OPENING]
    for context in contexts:
        command = context.command
        arguments = [p for p in command.params if isinstance(p, click.Argument)]
        usage = " ".join(word for p in arguments for word in p.get_usage_pieces(context))
        takes = f" It takes `{usage}`." if usage else ""
        parts += [f"## {context.command_path}\n", f"{command.get_short_help_str(WIDTH)}{takes}\n"]
        if own := [flag for flag in flags_of(context) if len(takers[flag]) == 1]:
            parts.append(listing(own))
    shared = defaultdict(list)
    for flag, names in takers.items():
        if len(names) > 1:
            shared[", ".join(names)].append(flag)
    parts.append("## Shared flags\n")
    for names, flags in shared.items():
        parts += [f"For {names}:\n", listing(flags)]
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
