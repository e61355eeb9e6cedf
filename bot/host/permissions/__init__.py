"""Decides what an agent may do without asking, and what nobody can allow it."""
