"""Keeps a model's credentials outside the sandbox, and adds them to its requests there."""
