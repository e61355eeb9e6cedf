"""Gives an agent the MCP servers of bot.yaml and of its user, without their secrets."""
