"""Reads what was said while a bot was not listening."""
