"""`midcourse acp`. The two edges may not import each other, so they meet here."""

from typing import Any

import click

from midcourse.cli.options import settings_options


@click.command("acp")
@settings_options
def command(overrides: dict[str, Any]) -> None:
    """Serve an editor that speaks the Agent Client Protocol, on standard input and output."""
    from midcourse.acp.stdio import serve
    from midcourse.rpc.attaching import accepting_clients

    serve(overrides, accepting_clients)
