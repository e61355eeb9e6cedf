"""Gives a sandbox the tools on its user's PATH, and their settings, without their credentials."""
