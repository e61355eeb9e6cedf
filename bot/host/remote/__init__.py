"""Fetches, pushes and pull requests, done with the user's credentials outside any sandbox."""
