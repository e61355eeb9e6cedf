"""Commits what is left, pushes, and opens a session's one pull request or updates it."""
