"""A stand-in for GitHub, at the addresses of an Enterprise Server."""

from bot.testing.forges.github.simulator import GitHubSimulator

__all__ = ["GitHubSimulator"]
