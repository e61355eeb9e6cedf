"""Slash commands and buttons, one module for each family. Importing a family declares it."""

from bot.commands import (
    access,
    chat,
    configuration,
    info,
    permissions,
    sessions,
    spend,
    terminal,
    turns,
    workspaces,
)
from bot.features.cluster import commands as hosts
from bot.features.console import commands as console
from bot.features.feedback import commands as feedback
from bot.features.flows import commands, goal_command
from bot.features.monitoring import commands as alerts
from bot.features.plugins import feature
from bot.features.schedules import commands as schedules
from bot.features.teams import commands as team

__all__ = [
    "access",
    "alerts",
    "chat",
    "configuration",
    "console",
    "feedback",
    "flows",
    "goal",
    "hosts",
    "info",
    "permissions",
    "plugins",
    "schedules",
    "sessions",
    "spend",
    "team",
    "terminal",
    "turns",
    "workspaces",
]
