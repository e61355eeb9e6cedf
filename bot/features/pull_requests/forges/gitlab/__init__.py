"""GitLab, whose pull requests are called merge requests."""

from bot.features.pull_requests.forges.gitlab.client import GitLab

__all__ = ["GitLab"]
