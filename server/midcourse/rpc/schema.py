"""The wire types as JSON Schema (`python -m midcourse.rpc.schema`) and as the reference in `protocol.md`."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import create_model

from midcourse.rpc.wire import OTHER_TYPES, REQUESTS, Wire

REFERENCE_MARK = "<!-- From here on, written by `python -m midcourse.rpc.schema protocol.md`. -->\n"


def json_schema() -> dict[str, Any]:
    """Every type under `$defs`, and under `requests` each method's params and result."""
    types = {each for method in REQUESTS.values() for each in (method.params, method.result)} | set(OTHER_TYPES)
    fields: dict[str, Any] = {each.__name__: (each, ...) for each in types}
    definitions = create_model("Protocol", __base__=Wire, **fields).model_json_schema()["$defs"]
    for name, definition in definitions.items():
        if not name.endswith("Params") and name != "Diagnostic":
            definition["required"] = list(definition["properties"])  # The server always sends every key.
    requests = {
        name: {"params": method.params.__name__, "result": method.result.__name__} for name, method in REQUESTS.items()
    }
    return {"$defs": definitions, "requests": requests}


def reference() -> str:
    lines = ["", "## Requests", "", "| Method | Params | Result | Role | Meaning |", "|---|---|---|---|---|"]
    for name, method in REQUESTS.items():
        types = f"{_link(method.params.__name__)} | {_link(method.result.__name__)}"
        lines.append(f"| `{name}` | {types} | {method.role} | {method.meaning} |")
    lines += ["", "## Types", "", "A key with `?` may be left out."]
    for name, definition in json_schema()["$defs"].items():
        lines += ["", f"### {name}", ""]
        if description := definition.get("description"):
            lines += [description, ""]
        keys = [_key(key, value, definition.get("required", ())) for key, value in definition["properties"].items()]
        lines += ["```ts", *(["{", *keys, "}"] if keys else ["{}"]), "```"]
    return "\n".join(lines) + "\n"


def with_reference(document: str) -> str:
    return document.partition(REFERENCE_MARK)[0] + REFERENCE_MARK + reference()


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def _key(key: str, schema: dict[str, Any], required: list[str]) -> str:
    if key in required:
        return f"  {key}: {_type(schema)}"
    default = schema.get("default")
    return f"  {key}?: {_type(schema)}" + (f" = {json.dumps(default)}" if default else "")


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return " | ".join(map(_type, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return " | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if "items" in schema:
        item = _type(schema["items"])
        return f"({item})[]" if "|" in item else f"{item}[]"
    return str(schema["type"])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        page = Path(sys.argv[1])
        page.write_text(with_reference(page.read_text(encoding="utf-8")), encoding="utf-8")
    else:
        json.dump(json_schema(), sys.stdout, indent=2)
