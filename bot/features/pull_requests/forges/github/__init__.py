"""GitHub and GitHub Enterprise."""

from bot.features.pull_requests.forges.github.client import GitHub

__all__ = ["GitHub"]
