"""The `midcourse` command."""

import io
import os
import sys

from midcourse.core.errors import Refused


def main() -> None:
    try:
        # An editor waits for this one, so it goes without the argument parser.
        if sys.argv[1:] in (["serve"], ["serve", "--stdio"]):
            from midcourse.rpc.stdio import serve

            sys.exit(serve({}))
        from midcourse.cli.group import midcourse

        for name in ("stdin", "stdout", "stderr"):
            if getattr(sys, name) is None:  # Some launchers close them.
                setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        midcourse(prog_name="midcourse")
    except Refused as refusal:
        from midcourse.cli.lines import printable

        sys.exit(printable(f"midcourse: {refusal}"))


if __name__ == "__main__":
    main()
