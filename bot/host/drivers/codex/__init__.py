"""Codex, over its app-server protocol."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bot.host.drivers.codex.options import Options
from bot.host.drivers.declaration import Driver, LoginCheck, Preset, Traits
from bot.link.command_folders import skills_in
from bot.link.messages import Conversation

if TYPE_CHECKING:
    from bot.host.drivers.base import Launch, Runner

_TRAITS = Traits(
    modes=("read", "ask", "edits", "auto"),
    holds_guests=True,
    steers=True,
    plans=True,
    shows_calls=True,
    rewinds=True,
    forks=True,
    commands=("compact",),
    command_folders=skills_in(".agents", ".codex", depth=3, is_literal=True),
    variables=("OPENAI_*", "CODEX_*"),
    login=("~/.codex/auth.json:rw", "~/.codex/config.toml", "~/.codex/AGENTS.md", "~/.codex/rules"),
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


DRIVER = Driver(
    options=Options,
    runner=_runner,
    traits=lambda _: _TRAITS,
    program="codex",
    presets={"codex": Preset(settings={}, install="npm install -g @openai/codex")},
    conversations=_conversations,
)
