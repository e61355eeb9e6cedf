"""Waiting for an agent's usage limit to reset."""
