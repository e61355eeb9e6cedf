"""Codex, over its app-server protocol."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bot.host.drivers.codex.options import Options
from bot.host.drivers.declaration import Driver, LoginCheck, Preset, Traits
from bot.link.command_folders import skills_in
from bot.link.messages import Conversation
from bot.link.user_folders import UserFolder

if TYPE_CHECKING:
    from bot.host.credentials.keyring import Keyring
    from bot.host.drivers.base import Launch, Runner
    from bot.host.drivers.transfers import Transfer

FOLDER = UserFolder(
    path=".codex",
    variable="CODEX_HOME",
    shown=(
        *("AGENTS.md", "AGENTS.override.md", "rules", "prompts", "agents", "hooks", "hooks.json"),
        *("skills/[!.]*", "plugins/cache"),  # It writes its own skills to `skills/.system`.
    ),
)
_SHARED_FOLDER = UserFolder(path=".agents", shown=("skills", "plugins"))


def _credentials(keyring: Keyring) -> None:
    from bot.host.drivers.codex.credentials import keep_out

    keep_out(keyring)


_TRAITS = Traits(
    modes=("read", "ask", "edits", "auto"),
    holds_guests=True,
    steers=True,
    plans=True,
    shows_calls=True,
    has_own_sandbox=True,
    rewinds=True,
    forks=True,
    commands=("compact",),
    command_folders=skills_in(".agents", ".codex", depth=3, is_literal=True),
    variables=("OPENAI_*", "CODEX_*"),
    providers=("api.openai.com", "chatgpt.com"),
    needless_hosts=("ab.chatgpt.com",),
    startup_hosts=("github.com", "api.github.com"),  # For its catalogue of plugins.
    folders=(FOLDER, _SHARED_FOLDER),
    credentials=_credentials,
    login_check=LoginCheck(
        ("login", "status"), "codex login", (".codex/config.toml", "model_provider")
    ),
    terminal=("resume", "{id}"),
)


def _runner(launch: Launch, options: Options) -> Runner:
    from bot.host.drivers.codex.runner import CodexRunner

    return CodexRunner(launch, options)


def _conversations(home: Path, variables: Mapping[str, str]) -> list[Conversation]:
    from bot.host.drivers.codex.conversations import conversations

    return conversations(home, variables)


async def _transfer(transfer: Transfer, _: Options) -> None:
    from bot.host.drivers.codex.conversations import copy

    await asyncio.to_thread(copy, transfer)


DRIVER = Driver(
    options=Options,
    runner=_runner,
    traits=lambda _: _TRAITS,
    program="codex",
    presets={"codex": Preset(settings={}, install="npm install -g @openai/codex")},
    conversations=_conversations,
    transfer=_transfer,
)
