"""`midcourse trust` and `midcourse completion`."""

import sys

import click

from midcourse.cli.lines import Line, echo
from midcourse.cli.locate import here
from midcourse.cli.options import confirm, yes_option
from midcourse.session.layout import Home
from midcourse.session.trust import Trust


@click.command()
@click.option("--revoke", is_flag=True, help="Take back the trust, and the commands that you always allow here.")
@click.option("--show", is_flag=True, help="Only show what is allowed and asked for.")
@yes_option
def trust(revoke: bool, show: bool, yes: bool) -> None:
    """Let this folder's own settings raise permissions, change the endpoint and start programs.

    It shows what they ask for first. The trust lapses when they change.
    """
    from midcourse.session.settings import load_settings

    home, folder = Home.locate(), here()
    trusted = Trust(home.state)
    if revoke:
        trusted.revoke(folder)
        return echo(f"{folder} is no longer trusted, and no command is always allowed in it.")
    loaded = load_settings(folder, {}, {}, home.config, trusted)
    if loaded.untrusted:
        echo([Line(f"{folder} asks to:"), *(Line(each, "warn", "  - ") for each in loaded.untrusted)])
    elif trusted.is_trusted(folder):
        echo(f"{folder} is trusted.")
    else:
        echo(f"{folder} asks for nothing that needs trust.")
    if show:
        return echo(Line(prefix, "plain", "Always allowed: ", "dim") for prefix in trusted.prefixes(folder))
    if loaded.untrusted:
        confirm("Trust it?", yes=yes)
        trusted.trust(folder, loaded.fingerprint)
        echo("Trusted. Its settings apply to sessions opened from now on.")
    return None


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    bash, zsh:  eval "$(midcourse completion bash)"
    fish:       midcourse completion fish | source
    """
    from click.shell_completion import shell_complete

    sys.exit(shell_complete(context.find_root().command, {}, "midcourse", "_MIDCOURSE_COMPLETE", f"{shell}_source"))
