"""Each agent's version and login, as the host would find them. No model is called."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path

from bot.base.secret_forms import secrets_among
from bot.base.translations import Translator
from bot.cli.doctor import audience, confined_agents, programs, sandbox
from bot.cli.doctor.findings import Finding, Level
from bot.config.agents import Agent, presets
from bot.config.model import Config
from bot.core.failure_details import details_of
from bot.host.credentials.keyring import Keyring
from bot.host.drivers.declaration import LoginCheck, SavedLogin
from bot.link.environment import ALLOWED, pick
from bot.link.messages import Failed

_UNPROVEN = "Only a turn shows if that is valid."
_LOG_IN = "As the user that runs the bot, run: {}"


async def check(config: Config, name: str) -> AsyncIterator[Finding]:
    agent, preset = config.agents[name], presets().get(name)
    # The starter lists every preset, so one may be there without being wanted.
    is_spare = bool(preset and "/" not in agent.command[0] and name != config.choose_agent())
    if not agent.is_installed(config.environ):
        install = f"Run: {preset.install}" if preset and preset.install else "Install it"
        fix = f"{install}, or give the program's whole path in agents.{name}.command."
        text = f"{name}: {agent.command[0]} is not installed."
        yield Finding("note", text) if is_spare else Finding("fail", text, fix)
    elif (program := _program(agent)) is None:
        hint = " Its version and login cannot be told." if agent.traits.converses else ""
        yield Finding("note" if hint else "ok", f"{name}: {agent.command[0]} is installed.{hint}")
    else:
        try:
            trouble: Level = "warn" if is_spare else "fail"
            yield await _examine(config, name, program, trouble=trouble)
            if await asyncio.to_thread(_runs_confined, config, name):
                for finding in await confined_agents.examine(config, name, program, trouble):
                    yield finding
        except Failed as error:
            fix = "Check its command, and what is said of the sandbox below."
            why = details_of(error.failure, Translator("en")) or error
            yield Finding("fail", f"{name}: it cannot start: {why}", fix)


def _program(agent: Agent) -> tuple[str, ...] | None:
    """Return the command without its protocol's switch, or None if it is unsafe to try."""
    if agent.traits.login_check:
        return agent.command
    if agent.options.get("flavour") in presets():
        return tuple(word for word in agent.command if word not in ("acp", "--acp"))
    return None


async def _examine(
    config: Config, name: str, program: tuple[str, ...], *, trouble: Level
) -> Finding:
    agent = config.agents[name]
    env = agent.environment(config.environ)
    run = partial(programs.run, config, env=env)
    outcome = await run((*program, "--version"))
    if outcome.status:
        return Finding(trouble, f"{name}: --version {outcome.ending}", "Reinstall it.")
    version = re.search(r"\d+\.\d+[\w.+-]*", outcome.output)
    title = f"{name} {version[0]}" if version else f"{name}, of unknown version"

    if find := agent.traits.find_login:
        return await asyncio.to_thread(_saved_login, config, agent, find, title, trouble)
    login = agent.traits.login_check
    if login and not (await run((*program, *login.ask))).status:
        return Finding("ok", f"{title}: it has a login or a key. {_UNPROVEN}")
    if not login or secrets_among(env) or _needs_none(login, config):
        return Finding("note", f"{title}: its login cannot be told without calling its model.")
    return Finding(trouble, f"{title}: it is not logged in.", _LOG_IN.format(login.log_in))


def _saved_login(
    config: Config, agent: Agent, find: Callable[[Keyring], SavedLogin], title: str, trouble: Level
) -> Finding:
    env = pick(config.environ, ALLOWED) | agent.environment(config.environ)
    try:
        with programs.empty_site(config) as site:
            login = find(Keyring(site=site, command=agent.command, outside=env, env={}, files={}))
    except (Failed, ValueError, TypeError) as error:
        why = error.failure.output if isinstance(error, Failed) else "they have an unexpected form"
        text = f"{title}: its login cannot be told from its settings: {why}"
        return Finding(trouble, text, "Mend them, and see that the agent starts in a terminal.")
    if login.found:
        return Finding("ok", f"{title}: it has a login or a key {login.found}. {_UNPROVEN}")
    text = ", ".join(filter(None, (f"{title}: it is not logged in", login.doubt)))
    return Finding("warn" if login.doubt else trouble, f"{text}.", _LOG_IN.format(login.log_in))


def _runs_confined(config: Config, name: str) -> bool:
    """Whether some turns of an agent get a sandbox. If none can be made, another check says so."""
    has_others = any(name in names for names in audience.others(config).values())
    return config.agents[name].is_confined(for_others=has_others) and not sandbox.problem()


def _needs_none(login: LoginCheck, config: Config) -> bool:
    if not login.unless:
        return False
    file = Path(config.environ.get("HOME") or Path.home(), login.unless[0])
    return file.is_file() and login.unless[1] in file.read_text(errors="replace")
