"""A simulator of GitLab's REST API, version 4."""

from bot.testing.forges.gitlab.simulator import GitLabSimulator

__all__ = ["GitLabSimulator"]
