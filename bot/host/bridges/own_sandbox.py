"""Starts a server in a second sandbox, which reaches what the agent's does and no more."""

import asyncio
from dataclasses import replace

from bot.host.bridges.declarations import StdioServer
from bot.host.bridges.placement import works_on_files
from bot.host.system.mounts import Furniture
from bot.host.system.processes import Process
from bot.host.system.site import Site
from bot.host.toolchains.equipment import with_programs
from bot.link.messages import Failed


async def start(name: str, server: StdioServer, agent_site: Site) -> Process:
    """It has an empty home, and the agent cannot see its variables. Raises `Failed`."""
    if not agent_site.sandbox:
        raise Failed("no_sandbox")
    # In the checkout, `npx` or `python -m` could load what the agent has put there.
    folder = server.cwd or ("." if works_on_files(name, server) or "." in server.args else "/tmp")
    enter = "/bin/sh", "-c", 'cd "$0" && exec "$@"', folder
    sandbox = replace(agent_site.sandbox, home=None, furniture=Furniture(), provided=(), wrapper=())
    command = server.command, *server.args
    site = replace(agent_site, sandbox=sandbox)
    site = await asyncio.to_thread(with_programs, site, [(server.cwd, command)], server.env)
    return await site.start((*enter, *command), server.env)
