"""What a model accepts: read from its name, and corrected by the Models API and by refusals."""

import re
from dataclasses import dataclass, replace
from typing import Any

from midcourse.model.types import EFFORTS

# Rate limits and the context window are charged for the room that is asked for, so ask for less than the most.
MAX_OUTPUT = 32_000

# Also inside a cloud's or a gateway's id. A date after the version is not a minor version.
_CLAUDE = re.compile(r"claude-(?P<line>[a-z]+)-(?P<major>\d{1,2})(?:[-.](?P<minor>\d{1,2}))?(?!\d)")

_WINDOW = re.compile(r"(?:tokens > |context size \(|maximum context length is )(\d+)")
# Not a complaint about a thinking block, which is about the history.
_NO_THINKING = re.compile(r"adaptive|\(400: thinking\b|not support thinking")
_NO_EFFORT = re.compile(r"output_config|\beffort\b")


@dataclass(frozen=True, slots=True)
class Traits:
    context_window: int = 128_000
    max_output: int = 8_192
    adaptive_thinking: bool = False
    efforts: tuple[str, ...] = ()

    def effort(self, wanted: str) -> str | None:
        """The highest level that the model accepts, up to the wanted one."""
        return next((level for level in EFFORTS[EFFORTS.index(wanted) :: -1] if level in self.efforts), None)


def claude_version(model: str) -> tuple[str, tuple[int, int]] | None:
    """("sonnet", (4, 5)) for "us.anthropic.claude-sonnet-4-5-20250929-v1:0"."""
    found = _CLAUDE.search(model)
    return (found["line"], (int(found["major"]), int(found["minor"] or 0))) if found else None


def traits_from_name(model: str) -> Traits:
    """Errs low: a window that is too small costs an early summary, and an unsupported option is a 400."""
    claude = claude_version(model)
    if claude is None:
        return Traits()
    _, version = claude
    efforts: tuple[str, ...] = ()
    if version >= (4, 7):
        efforts = EFFORTS
    elif version == (4, 6):
        efforts = ("low", "medium", "high", "max")
    elif claude == ("opus", (4, 5)):
        efforts = ("low", "medium", "high")
    return Traits(200_000, MAX_OUTPUT, version >= (4, 6), efforts)


def traits_from_api(info: dict[str, Any], guess: Traits) -> Traits:
    """Any field of the Models API's answer may be null; the guess then stands."""
    capabilities = info.get("capabilities")
    thinks, efforts = guess.adaptive_thinking, guess.efforts
    if capabilities:
        thinks = _supported(capabilities, "thinking", "types", "adaptive")
        efforts = tuple(level for level in EFFORTS if _supported(capabilities, "effort", level))
    max_output = min(info.get("max_tokens") or guess.max_output, MAX_OUTPUT)
    return Traits(info.get("max_input_tokens") or guess.context_window, max_output, thinks, efforts)


def traits_from_refusal(message: str, guess: Traits) -> Traits:
    """A gateway or a local server may put any model behind a familiar name."""
    if window := _WINDOW.search(message):
        return replace(guess, context_window=int(window[1]))
    if _NO_EFFORT.search(message):
        return replace(guess, efforts=())
    return replace(guess, adaptive_thinking=False) if _NO_THINKING.search(message) else guess


def _supported(capabilities: dict[str, Any], *path: str) -> bool:
    for key in path:
        capabilities = capabilities.get(key) or {}
    return bool(capabilities.get("supported"))


def may_be_small(model: str) -> bool:
    """Whether it gets the extra help that local models have been seen to need."""
    return "claude" not in model
