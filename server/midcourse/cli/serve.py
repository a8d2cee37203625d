"""`midcourse serve` with flags. Without any, `main` starts the server itself."""

import sys
from typing import Any

import click

from midcourse.cli.options import settings_options


@click.command("serve")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # Language clients add it unasked.
@settings_options
def command(overrides: dict[str, Any]) -> None:
    """Serve an editor: LSP on standard input and output."""
    from midcourse.rpc.stdio import serve

    sys.exit(serve(overrides))
