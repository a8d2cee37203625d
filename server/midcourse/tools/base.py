"""What every tool has in common: a description for the model, checked arguments and a result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from midcourse.core.content import Image
from midcourse.core.errors import Refused

Args = TypeVar("Args", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class ToolResult:
    """`seen` maps each file that the model was shown to a mark of what it now knows: see `seen.py`."""

    text: str
    is_error: bool = False
    image: Image | None = None
    seen: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tool(Generic[Args]):
    name: str
    description: str
    arguments: type[Args]

    def parse(self, given: Mapping[str, Any]) -> Args:
        try:
            return self.arguments.model_validate(given)
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
            takes = ", ".join(self.arguments.model_fields)
            raise Refused(f"Wrong arguments for {self.name} ({problems}). It takes: {takes}.") from None

    def definition(self) -> dict[str, Any]:
        schema = self.arguments.model_json_schema()
        return {"name": self.name, "description": self.description, "input_schema": _lean(schema, schema)}


def _lean(schema: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """The schema without references, titles, defaults and nulls, which every request would pay for."""
    choices = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    if len(choices) == 1:
        schema = choices[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    lean = {key: value for key, value in schema.items() if key in ("type", "enum", "description", "required")}
    if "items" in schema:
        lean["items"] = _lean(schema["items"], root)
    if "properties" in schema:
        lean["properties"] = {name: _lean(each, root) for name, each in schema["properties"].items()}
    return lean
