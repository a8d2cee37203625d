"""How a person is named in the journal."""

import getpass
from contextlib import suppress


def actor_name(client: object, role: str) -> str:
    """The client names itself, but only its token gives it the role."""
    user = "user"
    with suppress(OSError, KeyError):
        user = getpass.getuser()
    return f"{user} ({role}, {client or 'client'!s:.40})".encode("ascii", "backslashreplace").decode()
