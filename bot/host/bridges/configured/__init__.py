"""The MCP servers of bot.yaml. The host is their only client, and offers their tools to agents."""
