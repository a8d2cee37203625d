"""`midcourse doctor`."""

import sys
from dataclasses import asdict
from typing import Any

import click

from midcourse.cli.lines import Line, Tone, echo, echo_json, one_line
from midcourse.cli.locate import here
from midcourse.cli.options import json_option, settings_options

TONES: dict[str, Tone] = {"ok": "good", "warning": "warn", "broken": "bad", "skipped": "dim"}


@click.command("doctor")
@json_option
@settings_options
def command(as_json: bool, overrides: dict[str, Any]) -> None:
    """Check the set-up in this folder, and say how to mend it.

    Sends one tiny request to your model and starts your MCP servers, but not those of an untrusted folder.
    Exits with 1 if something is broken, and with 0 if there are only warnings.
    """
    import anyio

    from midcourse.session.doctor import examine
    from midcourse.session.layout import Home

    checks = anyio.run(examine, Home.locate(), here(), overrides)
    healthy = all(check.status != "broken" for check in checks)
    if as_json:
        echo_json({"ok": healthy, "checks": list(map(asdict, checks))})
    else:
        for check in checks:
            mark = f"{check.status:8} {one_line(check.name):9} "
            echo([Line(check.detail, mark=mark, mark_tone=TONES[check.status])])
            if check.remedy:
                echo([Line(check.remedy, "strong", mark="→ ".rjust(len(mark)))])
    sys.exit(0 if healthy else 1)
