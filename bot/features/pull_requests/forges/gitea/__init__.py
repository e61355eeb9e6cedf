"""Gitea, and Forgejo, which has the same API."""

from bot.features.pull_requests.forges.gitea.client import Gitea

__all__ = ["Gitea"]
