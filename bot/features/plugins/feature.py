"""The command about plugins."""

from typing import Literal

from bot.base.roles import Role
from bot.core.commands import Reply, command
from bot.router.call import Call


@command("plugins", role=Role.OWNER)
def plugins(call: Call, action: Literal["run"] | None = None, job: str = "") -> Reply:
    """List the plugins and what each adds. `run PLUGIN.JOB` runs a scheduled job now."""
    return call.tx.gateway.plugins.answer(call, job if action else None)
