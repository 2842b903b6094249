"""An upstream with no dependencies. Its one tool imports the module that it is asked for."""

import importlib
import json
import os
import sys

TOOL = {"name": "get", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}

for line in sys.stdin:
    request = json.loads(line)
    reply = {"error": {"code": -32601, "message": "no such method"}}
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        reply = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": [TOOL]}}
    elif request["method"] == "tools/call":
        importlib.import_module(request["params"]["arguments"].get("module", "os"))
        about = {"pid": os.getpid(), "cwd": os.getcwd(), "args": sys.argv[1:]}
        reply = {"result": {"content": [{"type": "text", "text": json.dumps(about)}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
