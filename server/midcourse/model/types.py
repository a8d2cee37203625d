"""Where a model is, what it is asked, and what comes back. Quick to import."""

import ipaddress
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Literal, get_args
from urllib.parse import urlsplit

from midcourse.core.content import Block, TokenUsage, Turn

Provider = Literal["anthropic", "bedrock", "vertex"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
ErrorKind = Literal["transient", "unreachable", "too_long", "fatal"]
TextKind = Literal["text", "thinking"]
OnText = Callable[[TextKind, str], None]

EFFORTS: tuple[str, ...] = get_args(Effort)
HOSTED_URL = "https://api.anthropic.com"

_EXTRAS = {"bedrock": "boto3", "vertex": "google.auth"}
_VISIBLE_ASCII = re.compile(r"[!-~]+")


@dataclass(frozen=True)
class Endpoint:
    """`api_key` goes only to the `anthropic` provider. A cloud gets `cloud_token`, or else its own credentials."""

    provider: Provider = "anthropic"
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    region: str | None = None
    project: str | None = None
    cloud_token: str | None = field(default=None, repr=False)

    @property
    def secret(self) -> str | None:
        return ((self.api_key if self.provider == "anthropic" else self.cloud_token) or "").strip() or None

    @property
    def url(self) -> str | None:
        """None for a cloud's own address, which depends on the region."""
        if given := (self.base_url or "").strip():
            return given.rstrip("/") or given
        return HOSTED_URL if self.provider == "anthropic" else None

    @property
    def hosted(self) -> bool:
        return self.provider == "anthropic" and self.url == HOSTED_URL

    @property
    def loopback(self) -> bool:
        host = urlsplit(self.url or "").hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def label(self) -> str:
        """For messages: without a password that the URL may hold."""
        return re.sub(r"[^/]*@|\?.*", "", self.url) if self.url else self.provider.capitalize()

    def problem(self) -> str | None:
        """Why no request could succeed, with the next step."""
        if self.hosted and not self.secret:
            return (
                "No model is set up. Set ANTHROPIC_API_KEY to use Anthropic's API, or pass --base-url URL for "
                "another Messages API server, or --local MODEL to run a model with Ollama. "
                "`midcourse demo` needs no model."
            )
        if self.url and not _is_http_url(self.url):
            return (
                f"The base URL {self.label!r} is not valid. "
                "Set --base-url or ANTHROPIC_BASE_URL to one like http://localhost:11434, with no query."
            )
        if self.secret and not _VISIBLE_ASCII.fullmatch(self.secret):
            return "The API key holds a space, a line break or a character that is not ASCII. Copy it again."
        if self.provider in _EXTRAS and not _is_installed(_EXTRAS[self.provider]):
            return f"The {self.provider} provider needs an extra. Run: pip install 'midcourse[{self.provider}]'"
        return None


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    tools: Sequence[Block]
    messages: Sequence[Turn]
    effort: str | None = None
    max_tokens: int | None = None
    on_unfinished: Callable[[TokenUsage], None] = lambda usage: None
    """Told what a reply has used, as far as is known, if it is cut short or fails once it has begun."""


@dataclass(frozen=True)
class Reply:
    content: list[Block]
    """Ready to be sent back as it is. Empty when the model said nothing, and then it must not be sent."""
    stop_reason: str
    usage: TokenUsage
    broken_calls: Mapping[str, str]
    """Why a call must not run, by its id. It stays in `content`, with an empty input, and needs a result."""


class ModelError(Exception):
    """The message gives the cause and the next step, and never the key."""

    def __init__(
        self, message: str, kind: ErrorKind, retry_after: float | None = None, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.status = status


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and url.isprintable() and not re.search(r"[ ?#]", url)


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False
