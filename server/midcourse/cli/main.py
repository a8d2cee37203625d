"""The `midcourse` command."""

import sys


def main() -> None:
    from midcourse.rpc.stdio import serve

    sys.exit(serve({}))
