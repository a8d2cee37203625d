"""The settings, and how flags, the environment, the project and the user's own file combine into them."""

import difflib
import json
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from midcourse.core.errors import Refused
from midcourse.core.limits import sendable
from midcourse.model.types import Endpoint
from midcourse.session.config_files import HARMLESS_KEYS, MCP_FILE, PROJECT_FILE, USER_FILE, FolderConfig, read_toml
from midcourse.session.trust import Trust

_KEY_VARIABLE = "ANTHROPIC_API_KEY"
_URL_VARIABLE = "ANTHROPIC_BASE_URL"


def _web_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ValueError("should be an http:// or https:// address, such as http://localhost:11434")


class McpServer(BaseModel):
    """A program to start (`command`), or an address to call (`url`)."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = Field(default={}, repr=False)
    url: str | None = None
    headers: dict[str, str] = Field(default={}, repr=False)
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> "McpServer":
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either `command` or `url`")
        return self


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
    )

    model: str = Field(default="claude-sonnet-5-6", min_length=1, description="The model's id.")
    base_url: Annotated[str, AfterValidator(_web_address)] | None = Field(
        default=None, description="A server that speaks the Messages API, in place of the hosted one."
    )
    provider: Literal["anthropic", "bedrock", "vertex"] = Field(
        default="anthropic", description="Who serves the model."
    )
    effort: Literal["low", "medium", "high", "max"] | None = Field(
        default=None, description="How hard the model thinks, where it supports that."
    )
    permissions: Literal["ask", "reversible", "auto"] = Field(
        default="reversible", description="What runs without a question: reads, whatever undo covers, or everything."
    )
    supervisor: Literal["off", "rules", "model"] = Field(
        default="rules", description="What watches the agent for drift: nothing, free rules, or a model as well."
    )
    supervisor_model: str | None = Field(default=None, description="The reviewing model, if not the agent's own.")
    supervisor_max_tokens: int = Field(
        default=200_000, ge=0, description="The tokens that the reviewing model may use in one session."
    )
    context_window: int | None = Field(
        default=None, gt=0, description="The model's context size in tokens, where its server does not say."
    )
    mcp_servers: dict[str, McpServer] = Field(
        default={}, description="MCP servers by name, each {command, args, env} or {url, headers}."
    )
    max_steps: int | None = Field(default=None, gt=0, description="Pause after this many steps.")
    max_cost: float | None = Field(default=None, gt=0, description="Pause after spending this many US dollars.")
    max_agents: int = Field(default=4, ge=0, description="The sub-agents that may work at once.")
    snapshot_quota_mb: int = Field(default=2048, gt=0, description="The disk space for a workspace's checkpoints.")

    @field_validator("*", mode="before")
    @classmethod
    def _not_a_switch(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool):  # true would pass for the number 1
            raise ValueError("takes a value, not true or false")
        if info.field_name == "mcp_servers" and isinstance(value, str):  # from a flag or a variable
            try:
                return json.loads(value)
            except (ValueError, RecursionError):
                raise ValueError('should be JSON, such as {"name": {"command": "program"}}') from None
        return value


@dataclass(frozen=True)
class LoadedSettings:
    """`untrusted` completes "this folder asks to …". `fingerprint` is what to give `Trust.trust` on a yes."""

    settings: Settings
    api_key: str | None = field(default=None, repr=False)
    untrusted: tuple[str, ...] = ()
    fingerprint: str | None = None

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.settings.provider, self.settings.base_url, self.api_key)


_Layer = dict[str, Any]
"""Checked values by field name, holding only what one source sets."""

_KEYS = {to_camel(name): name for name in Settings.model_fields}
_LIMITS = ("max_steps", "max_cost", "max_agents", "supervisor_max_tokens")
_STRICTEST_FIRST = ("ask", "reversible", "auto")
_HISTORY_ONLY = LoadedSettings(Settings(permissions="ask", supervisor="off", snapshot_quota_mb=2**30))
"""To look back and undo: no model and no MCP server. The user's quota is unknown, so no checkpoint is pruned."""


def load_settings(
    workspace: Path, overrides: Mapping[str, Any], environ: Mapping[str, str], config_dir: Path, trust: Trust
) -> LoadedSettings:
    given = {key: value for key, value in overrides.items() if value not in (None, "")}
    if given.pop("historyOnly", None) is True:
        return _HISTORY_ONLY
    api_key = _api_key(given.pop("apiKey", None) or environ.get(_KEY_VARIABLE, ""))
    stronger = _merged([*_environment(environ), _checked(given, "The flags or editor settings", also=["apiKey"])])
    user = _checked(read_toml(config_dir / USER_FILE), config_dir / USER_FILE)
    config = FolderConfig.read(workspace)
    project = _merged([_mcp_file(config.mcp, workspace / MCP_FILE), _checked(config.project, workspace / PROJECT_FILE)])
    untrusted: list[str] = []
    if not trust.is_trusted(workspace, config.fingerprint):
        project, untrusted = _without_trust(project, Settings(**user), stronger)
    values = _merged([user, project, stronger])
    if values.get("provider", "anthropic") != "anthropic" and _URL_VARIABLE in environ:
        # That variable names a server for Anthropic's API, which must not be sent a cloud's credentials.
        others = {name: value for name, value in environ.items() if name != _URL_VARIABLE}
        return load_settings(workspace, overrides, others, config_dir, trust)
    values["mcp_servers"] = {name: _expanded(each, environ) for name, each in values["mcp_servers"].items()}
    return LoadedSettings(Settings(**values), api_key, tuple(untrusted), config.fingerprint)


def _api_key(key: object) -> str | None:
    # The HTTP library would refuse such a key too, and quote it in its error.
    if not isinstance(key, str) or not re.fullmatch(r"[!-~]*", key.strip()):
        raise Refused(f"The API key has spaces or other stray characters. Copy it again into {_KEY_VARIABLE}.")
    return key.strip() or None


def _merged(weakest_first: Iterable[_Layer]) -> _Layer:
    values: _Layer = {"mcp_servers": {}}
    for layer in weakest_first:
        values |= layer | {"mcp_servers": values["mcp_servers"] | layer.get("mcp_servers", {})}
    return values


def _environment(environ: Mapping[str, str]) -> list[_Layer]:
    variables = {_URL_VARIABLE: "baseUrl"} | {f"MIDCOURSE_{name.upper()}": key for key, name in _KEYS.items()}
    own = [name.removeprefix("MIDCOURSE_") for name in variables]
    for name in environ.keys() - variables.keys():
        if name.startswith("MIDCOURSE_") and (meant := _nearest(name.removeprefix("MIDCOURSE_"), own, 0.8)):
            raise Refused(f"The variable {_quoted(name)} is not a setting. Did you mean MIDCOURSE_{meant}?")
    return [_checked({key: text}, name) for name, key in variables.items() if (text := environ.get(name, "").strip())]


def _mcp_file(values: Mapping[str, Any], source: Path) -> _Layer:
    """Other programs read this file too, so their keys are passed over unless they look like a slip for ours."""

    def ours(table: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
        return {key: value for key, value in table.items() if _nearest(key, keys, 0.8)}

    values = ours(values, ["mcpServers"])
    if isinstance(servers := values.get("mcpServers"), dict):
        values["mcpServers"] = {
            name: ours(each, McpServer.model_fields) if isinstance(each, dict) else each
            for name, each in servers.items()
            if not (isinstance(each, dict) and each.get("disabled") is True)
        }
    return _checked(values, source)


def _checked(values: Mapping[str, Any], source: object, also: Iterable[str] = ()) -> _Layer:
    try:
        settings = Settings.model_validate(values, by_name=False)
    except ValidationError as error:
        problems = " ".join(_problem(each, [*_KEYS, *also]) for each in error.errors()[:5])
        raise Refused(sendable(f"{source}: {problems}")) from None
    return {name: getattr(settings, name) for name in settings.model_fields_set}


def _problem(error: ErrorDetails, keys: list[str]) -> str:
    """Never quotes a value, which could be a secret."""
    place = [str(part)[:80] for part in error["loc"]]
    key = _quoted(".".join(place))
    if error["type"] != "extra_forbidden":
        reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ").removeprefix("String ")
        return f"{key} {reason.replace('a valid dictionary or instance of McpServer', 'a table')}."
    if re.fullmatch(r"(anthropic.?)?api.?key", place[0], re.IGNORECASE) and "apiKey" not in keys:
        return f"{key} does not belong in a file, where it could be shared. Set {_KEY_VARIABLE} instead."
    if len(place) > 1 and place[-1] in _KEYS:
        return f"{key} is inside a server's table. Move it to the top of the file."
    valid = keys if len(place) == 1 else list(McpServer.model_fields)
    if nearest := _nearest(place[-1], valid, 0.5):
        return f'{key} is not a setting. Did you mean "{nearest}"?'
    return f"{key} is not a setting. The keys are {', '.join(valid)}."


def _nearest(key: str, valid: Iterable[str], cutoff: float) -> str | None:
    by_spelling = {each.lower(): each for each in valid}
    close = difflib.get_close_matches(key[:80].lower(), by_spelling, 1, cutoff)
    return by_spelling[close[0]] if close else None


def _without_trust(project: _Layer, user: Settings, stronger: _Layer) -> tuple[_Layer, list[str]]:
    """What an untrusted folder may set, and what else it asks for that trust would give it."""
    allowed, asked = {}, []
    for key, name in _KEYS.items():
        if name == "mcp_servers":
            asked += [
                _server_request(label, server)
                for label, server in project[name].items()
                if label not in stronger[name] and server != user.mcp_servers.get(label)
            ]
        elif name in project and name not in stronger:
            if key in HARMLESS_KEYS or _no_looser(name, project[name], getattr(user, name)):
                allowed[name] = project[name]
            else:
                asked.append(f"set {key} to {_quoted(project[name])}")
    return allowed, asked


def _no_looser(name: str, value: Any, own: Any) -> bool:
    if name == "permissions":
        return _STRICTEST_FIRST.index(value) <= _STRICTEST_FIRST.index(own)
    if name in _LIMITS:
        return own is None or bool(value <= own)
    # A smaller snapshot quota drops checkpoints and a model supervisor costs money, so neither way is safe.
    return bool(value == own)


def _server_request(name: str, server: McpServer) -> str:
    """Shows all that decides what runs or is sent, since this is what the user agrees to."""
    if server.command:
        words = [*(f"{key}={value}" for key, value in server.env.items()), server.command, *server.args]
        return f"start the MCP server {_quoted(name)} with {_quoted(shlex.join(words))}"
    headers = f" with the headers {json.dumps(server.headers)}" if server.headers else ""
    return f"call the MCP server {_quoted(name)} at {_quoted(server.url)}{headers}"


def _quoted(value: object) -> str:
    """With control characters escaped, as a stranger may have written it."""
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _expanded(server: McpServer, environ: Mapping[str, str]) -> McpServer:
    """With `${NAME}` and `${NAME:-default}` filled in. The API key is never handed to a server."""

    def fill(found: re.Match[str]) -> str:
        value = None if found[1] == _KEY_VARIABLE else environ.get(found[1])
        return value or (found[2] if found[2] is not None else found[0] if value is None else "")

    def expand(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expand(each) for key, each in value.items()}
        if isinstance(value, list):
            return [expand(each) for each in value]
        return value and re.sub(r"\$\{(\w+)(?::-([^{}]*))?\}", fill, value)

    return server.model_copy(update=expand(server.model_dump()))
