"""An MCP server with no SDK behind it, so it starts at once and says just what a test needs. Usage: MODE

`legacy` shakes hands, `modern` speaks version 2026-07-28, and `toolless` has no tools. A file `broken` ends it at once.
"""

import json
import os
import sys

mode, subscription = sys.argv[1], None
names = ["pid", "die", "swap", "old"]
capabilities = {} if mode == "toolless" else {"tools": {"listChanged": True}}
LASTING = {"resultType": "complete", "ttlMs": 3_600_000, "cacheScope": "private"} if mode == "modern" else {}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def notify(method, **params):
    if subscription is not None:
        params["_meta"] = {"io.modelcontextprotocol/subscriptionId": subscription}
    send(method=method, params=params)


def page(at):
    tools = [{"name": names[at], "description": f"Beside {names[-1]}.", "inputSchema": {"type": "object"}}]
    if at == 0:
        tools.append({"name": "odata", "inputSchema": {"type": "object", "properties": {"$filter": {}}}})
    return {"tools": tools} | ({"nextCursor": str(at + 1)} if at + 1 < len(names) else {})


def call(name):
    if name == "die":
        sys.exit("out of luck")
    if name == "swap":
        names[-1] = "new"
        if mode == "legacy" or subscription is not None:
            notify("notifications/tools/list_changed")
    return {"content": [{"type": "text", "text": str(os.getpid())}]}


if os.path.exists("broken"):
    sys.exit("cannot start")
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    match request["method"]:
        case "server/discover" if mode == "modern":
            result = {"supportedVersions": ["2026-07-28"], "capabilities": capabilities}
        case "initialize" if mode != "modern":
            us = {"name": "plain", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": us}
        case "subscriptions/listen" if mode == "modern":
            subscription = request["id"]
            notify("notifications/subscriptions/acknowledged", notifications=params["notifications"])
            continue
        case "tools/list" if capabilities:
            result = page(int(params.get("cursor", 0)))
        case "tools/call":
            result = call(params["name"])
        case _:
            if "id" in request:
                send(id=request["id"], error={"code": -32601, "message": "Method not found"})
            continue
    send(id=request["id"], result=result | LASTING)
