"""Permissions, the model and its effort, as an editor's pickers, and the editor's MCP servers as a setting."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from acp import schema
from pydantic import ValidationError

from midcourse.core.errors import Refused
from midcourse.core.events import Configured
from midcourse.core.view import Permissions
from midcourse.model.types import Endpoint
from midcourse.session.settings import Settings

MODES: dict[Permissions, tuple[str, str]] = {
    "ask": ("Ask", "Only reads run without a question."),
    "reversible": ("Reversible", "Whatever undo covers runs without a question."),
    "auto": ("Auto", "Everything runs, unsandboxed and irreversible steps too. For disposable machines."),
}
HOSTED_MODELS = (Settings().model, "claude-opus-5-6", "claude-haiku-5-5")
UNSET = "default"

McpServers = Sequence[schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio]
Pickers = list[schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean]


def modes(settings: Settings) -> schema.SessionModeState:
    available = [schema.SessionMode(id=key, name=name, description=about) for key, (name, about) in MODES.items()]
    return schema.SessionModeState(current_mode_id=settings.permissions, available_modes=available)


def pickers(settings: Settings, models_used: Sequence[str]) -> Pickers:
    """An effort cannot be unset again, so `default` is listed only until one is chosen."""
    hosted = HOSTED_MODELS if Endpoint(settings.provider, settings.base_url).hosted else ()
    levels = Settings.model_json_schema()["properties"]["effort"]["anyOf"][0]["enum"]
    models = {each: (each, None) for each in (*models_used, settings.model, *hosted)}
    efforts = {each: (each.capitalize(), None) for each in (levels if settings.effort else (UNSET, *levels))}
    return [
        _picker("permissions", "mode", settings.permissions, MODES),
        _picker("model", "model", settings.model, models),
        _picker("effort", "thought_level", settings.effort or UNSET, efforts),
    ]


def choice(key: str, value: object) -> Configured:
    if key not in vars(Configured()):
        raise Refused(f"There is no option {key!r:.80}. The options are {', '.join(vars(Configured()))}.")
    if (key, value) == ("effort", UNSET):
        return Configured()
    try:
        return Configured(**{key: getattr(Settings.model_validate({key: value}), key)})
    except ValidationError as error:
        raise Refused(f"That is no value for {key}. {error.errors()[0]['msg']}.") from None


def with_servers(flags: Mapping[str, Any], servers: McpServers) -> dict[str, Any]:
    """Where the editor and `--mcp-servers` name the same server, the flag wins."""
    given: dict[str, Any] = {}
    for server in servers:
        if isinstance(server, schema.McpServerStdio):
            env = {each.name: each.value for each in server.env}
            given[server.name] = {"command": server.command, "args": server.args, "env": env}
        elif not isinstance(server, schema.AcpMcpServer):
            headers = {each.name: each.value for each in server.headers}
            given[server.name] = {"type": server.type, "url": server.url, "headers": headers}
    try:
        return {**flags, "mcpServers": given | json.loads(flags.get("mcpServers") or "{}")}
    except (ValueError, TypeError):
        return dict(flags)  # Loading the settings says what is wrong with the flag.


def _picker(
    key: str, category: str, current: str, values: Mapping[Any, tuple[str, str | None]]
) -> schema.SessionConfigOptionSelect:
    options = [
        schema.SessionConfigSelectOption(value=value, name=name, description=about)
        for value, (name, about) in values.items()
    ]
    return schema.SessionConfigOptionSelect(
        id=key, name=key.capitalize(), category=category, current_value=current, options=options
    )
