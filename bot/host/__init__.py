"""The process that owns agents and workspaces. It imports only the link and the base."""
