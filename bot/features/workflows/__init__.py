"""Saved routines of agents' turns, commands and approvals."""
