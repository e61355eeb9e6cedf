"""A remote server made with MCP's own library. Its arguments are its kind, its port and its key."""

import sys

from mcp.server.mcpserver import Context, MCPServer

kind, port, secret = sys.argv[1:]
far = MCPServer("far", instructions=f"Use {secret}.")


@far.tool(description=f"It knows {secret}.")
async def who(context: Context) -> str:
    key = context.request_context.request.headers["X-Key"]
    return f"{key == secret} {key}"


if kind == "sse":
    far.run("sse", port=int(port))
else:
    far.run("streamable-http", port=int(port), json_response=kind == "json")
