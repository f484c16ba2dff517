import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands and flags.

    \b
    bash, zsh:  eval "$(harness completion bash)"
    fish:       harness completion fish | source
    """
    completion = get_completion_class(shell)
    assert completion
    print(completion(ctx.find_root().command, {}, "harness", "_HARNESS_COMPLETE").source())
