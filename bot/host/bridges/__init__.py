"""Gives a sandboxed agent its user's MCP servers, without their secrets."""
