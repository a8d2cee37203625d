"""Tools and their results, as the Messages API must get them."""

import base64
import io

import pytest
from jsonschema import Draft202012Validator
from mcp import types
from PIL import Image

from midcourse.core.errors import Refused
from midcourse.model.scripted.rules import violation
from midcourse.tools.mcp.definitions import definition, is_for_the_model
from midcourse.tools.mcp.results import tool_result

Image.new("RGB", (4, 4)).save(saved := io.BytesIO(), "PNG")
PNG = base64.b64encode(saved.getvalue()).decode()
IMAGE = {"type": "image", "mimeType": "image/png", "data": PNG}


def tool(name="t", schema=None, **more):
    return types.Tool.model_validate({"name": name, "inputSchema": {"type": "object"} | (schema or {}), **more})


def accepted(*definitions):
    body = {"model": "m", "max_tokens": 1, "tools": definitions, "messages": [{"role": "user", "content": "Go."}]}
    for each in definitions:
        Draft202012Validator.check_schema(each["input_schema"])
    return violation(body) is None


def result(*content, **more):
    return tool_result(types.CallToolResult.model_validate({"content": content, **more}))


def test_names_are_valid_short_and_distinct():
    pairs = [("a", "b__c"), ("a__b", "c"), ("a_", "b"), ("a", "_b"), ("a", "b.c"), ("a", "b_c"), ("é é", "x" * 200)]
    definitions = [definition(server, tool(name)) for server, name in pairs]
    assert accepted(*definitions)
    assert max(len(each["name"]) for each in definitions) == 64


def test_a_choice_at_the_top_keeps_the_arguments_of_all_its_branches():
    branches = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "url")]
    offered = definition("s", tool(schema={"oneOf": branches, "properties": {"page": {}}}))
    assert accepted(offered)
    assert set(offered["input_schema"]["properties"]) == {"id", "url", "page"}


def test_an_argument_in_an_older_dialect_is_described_instead():
    arguments = {"point": {"type": "array", "items": [{"type": "number"}]}, "name": {"type": "string"}}
    offered = definition("s", tool(schema={"properties": arguments, "required": None}))
    point, name = offered["input_schema"]["properties"].values()
    assert accepted(offered)
    assert ('"number"' in point["description"], name) == (True, {"type": "string"})


@pytest.mark.parametrize(
    ("unusable", "why"),
    [
        (tool(schema={"properties": {"ids[]": {}}}), "no argument named"),
        (tool(schema={"required": True}), "not valid JSON Schema"),
        (tool(execution={"taskSupport": "required"}), "MCP task"),
    ],
)
def test_a_tool_that_cannot_be_used_is_refused(unusable, why):
    with pytest.raises(Refused, match=why):
        definition("s", unusable)


def test_a_tool_for_the_servers_own_interface_is_not_the_models():
    audiences = [["app"], ["model", "app"], None]
    assert [is_for_the_model(tool(_meta={"ui": {"visibility": each}})) for each in audiences] == [False, True, True]


def test_every_kind_of_content_is_shown_or_named():
    shown = result(
        IMAGE | {"data": "AAAA"},
        {"type": "resource", "resource": {"uri": "x:picture", "mimeType": "image/png", "blob": PNG}},
        IMAGE,
        {"type": "audio", "mimeType": "audio/wav", "data": ""},
        {"type": "resource", "resource": {"uri": "x:note", "text": "A note."}},
        {"type": "resource", "resource": {"uri": "x:zip", "blob": ""}},
        {"type": "resource_link", "uri": "x:log", "name": "log", "description": "Today's."},
        structuredContent={"count": 2},
    )
    assert shown.image.base64 == PNG
    assert shown.text.splitlines() == [
        "[an image that cannot be read]",
        "[image left out]",
        "[audio left out]",
        "[resource x:note]",
        "A note.",
        "[binary resource x:zip left out]",
        "[link to log: x:log] Today's.",
        '{"count": 2}',
    ]


def test_an_error_has_no_image():
    shown = result({"type": "text", "text": "Timed out."}, IMAGE, isError=True, structuredContent={})
    assert (shown.text, shown.is_error, shown.image) == ("Timed out.\n[image left out]", True, None)
