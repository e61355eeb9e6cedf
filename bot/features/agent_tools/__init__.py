"""The tools with which any agent reaches its chat."""
