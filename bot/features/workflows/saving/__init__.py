"""Workflows that an agent drafts from a session, and that an owner reads and saves."""
