"""An MCP server over stdio, with one tool. It needs only Python, so the fingerprint covers all of its code."""

import json
import os
import sys
from urllib.parse import urlencode
from urllib.request import Request, urlopen

TOOL = {
    "name": "waiting_reviews",
    "description": "The open pull requests in which the owner's review is requested, oldest first.",
    "inputSchema": {"type": "object", "properties": {}},
}
SEARCH = {"q": "is:pr is:open review-requested:@me", "sort": "created", "order": "asc", "per_page": 50}


def waiting_reviews():
    request = Request(f"{os.environ['GITHUB_API_URL']}/search/issues?{urlencode(SEARCH)}")
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GITHUB_TOKEN']}")
    with urlopen(request, timeout=30) as response:
        pulls = json.load(response)["items"]
    print(f"Found {len(pulls)} waiting.", file=sys.stderr)
    lines = [f"{pull['title']} (opened {pull['created_at']}) {pull['html_url']}" for pull in pulls]
    return "\n".join(lines) or "Nothing waits for a review."


def call_tool(params):
    try:
        return {"content": [{"type": "text", "text": waiting_reviews()}]}
    except OSError as error:
        return {"content": [{"type": "text", "text": f"GitHub did not answer: {error}"}], "isError": True}


METHODS = {
    "initialize": lambda params: {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "github-reviews", "version": "1.0.0"},
    },
    "ping": lambda params: {},
    "tools/list": lambda params: {"tools": [TOOL]},
    "tools/call": call_tool,
}

for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    if method := METHODS.get(message["method"]):
        reply = {"result": method(message.get("params"))}
    else:
        reply = {"error": {"code": -32601, "message": "Method not found"}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
