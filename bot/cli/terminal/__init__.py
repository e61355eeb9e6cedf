"""Continues a sandboxed session's conversation in a terminal, inside the same sandbox."""
