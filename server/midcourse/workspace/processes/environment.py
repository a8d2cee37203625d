"""The environment of every program that we start."""

import os
from collections.abc import Collection

# A placeholder key such as "x" or "ollama" occurs in honest text, so only longer values are searched for.
SHORTEST_SECRET = 8

# BASH_ENV names a script that a waiting shell would run before the gate is passed.
_WITHHELD = frozenset({"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "BASH_ENV", "GPG_TTY"})

_UNATTENDED = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GH_PAGER": "cat",
    "MANPAGER": "cat",
    "AWS_PAGER": "",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",  # Accepts the prepared message, so that `git rebase --continue` works.
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GIT_OPTIONAL_LOCKS": "0",  # `git status` must not hold the index's lock while it is frozen.
    "GCM_INTERACTIVE": "never",
    "GH_PROMPT_DISABLED": "1",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
    "PYTHONUNBUFFERED": "1",  # What a frozen script has printed so far is in its output, not in its buffer.
}


def child_environment(secrets: Collection[str]) -> dict[str, str]:
    """Ours, without the model's credentials under any name, and with nothing that waits for a person."""
    environment = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    for secret in filter(None, secrets):
        searched = len(secret) >= SHORTEST_SECRET
        environment = {
            name: value for name, value in environment.items() if not (secret in value if searched else secret == value)
        }
    return environment | _UNATTENDED
