"""Claude Code, over its stream-json protocol."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from bot.host.drivers.claude.options import Options
from bot.host.drivers.declaration import Driver, LoginCheck, Preset, Traits
from bot.link.command_folders import CommandFolder, skills_in
from bot.link.messages import Conversation
from bot.link.user_folders import UserFolder

if TYPE_CHECKING:
    from bot.host.credentials.keyring import Keyring
    from bot.host.drivers.base import Launch, Runner
    from bot.host.drivers.transfers import Transfer

OWN_COMMANDS = "compact", "context", "init"
COMMAND_FOLDERS = (
    *skills_in(".claude", sets_model=True),
    CommandFolder(path=PurePosixPath(".claude/commands"), sets_model=True),
)
FOLDER = UserFolder(
    path=".claude",
    variable="CLAUDE_CONFIG_DIR",
    shown=(
        *("CLAUDE.md", "rules", "skills", "commands", "agents", "hooks", "output-styles"),
        *("plugins/cache", "plugins/marketplaces"),
        *("plugins/installed_plugins.json", "plugins/known_marketplaces.json"),
    ),
)


def _credentials(keyring: Keyring) -> None:
    from bot.host.drivers.claude.credentials import keep_out

    keep_out(keyring)


_TRAITS = Traits(
    modes=("read", "ask", "edits", "auto"),
    holds_guests=True,
    steers=True,
    plans=True,
    shows_calls=True,
    rewinds=True,
    forks=True,
    commands=OWN_COMMANDS,
    command_folders=COMMAND_FOLDERS,
    variables=(
        *("ANTHROPIC_*", "CLAUDE_*", "MCP_*TIMEOUT", "MAX_*_TOKENS", "BASH_*_MS"),
        *("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"),
    ),
    providers=("api.anthropic.com",),
    needless_hosts=("claude.ai", "*.claude.ai", "*.datadoghq.com"),
    folders=(FOLDER,),
    credentials=_credentials,
    login_check=LoginCheck(("auth", "status"), "claude auth login"),
    terminal=("--resume", "{id}"),
)


def _runner(launch: Launch, options: Options) -> Runner:
    from bot.host.drivers.claude.runner import ClaudeRunner

    return ClaudeRunner(launch, options)


def _conversations(home: Path, variables: Mapping[str, str]) -> list[Conversation]:
    from bot.host.drivers.claude.conversations import conversations

    return conversations(home, variables)


async def _transfer(transfer: Transfer, _: Options) -> None:
    from bot.host.drivers.claude.conversations import copy

    await asyncio.to_thread(copy, transfer)


DRIVER = Driver(
    options=Options,
    runner=_runner,
    traits=lambda _: _TRAITS,
    program="claude",
    presets={"claude": Preset(settings={}, install="npm install -g @anthropic-ai/claude-code")},
    conversations=_conversations,
    transfer=_transfer,
)
