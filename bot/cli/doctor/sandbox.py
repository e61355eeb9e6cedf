"""Whether a sandbox can be made here, whose turns need one, and who runs agents without it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from bot.base.translations import Translator
from bot.cli.doctor import audience, programs
from bot.cli.doctor.audience import in_words
from bot.cli.doctor.findings import Finding
from bot.config.model import Config
from bot.config.workspaces import Workspace
from bot.core.failure_details import details_of
from bot.host.system import sandbox_support
from bot.host.system.git import Git
from bot.host.system.symlinks import real
from bot.host.workspaces import enclosures
from bot.link.messages import Failed

RISK = "Whoever uses such an agent can run code as your user, and read the bot's secrets."
_NOT_CLONED = (
    "Commit the folder, or give it a repository of its own. The one around it is not cloned if it "
    "ignores the folder, holds your home, has bot.yaml or .env in its history, or can be written "
    "from a sandbox."
)
_OPT_OUT = f"Or give the agents `sandbox: false`, as `crewline setup --no-sandbox` does.\n{RISK}"


async def check(config: Config) -> AsyncIterator[Finding]:
    others = await asyncio.to_thread(audience.others, config)
    if config.has_local_host:
        yield support(config, others, await asyncio.to_thread(problem))
    if config.link:
        yield Finding("note", "Another machine says when it joins if it cannot make a sandbox.")
    for finding in (*await unfit_workspaces(config, others), *exposure(config, others)):
        yield finding


def problem() -> str | None:
    """Why no sandbox can be made here, and the remedy. Blocks."""
    failure = sandbox_support.problem()
    return details_of(failure, Translator("en")) if failure else None


def support(config: Config, others: Mapping[str, list[str]], cause: str | None) -> Finding:
    """Say whose turns are confined or, if there is a `cause` against it, refused."""
    askers, _ = _having(others, lambda name: config.agents[name].is_confined(for_others=True))
    always = [name for name, agent in config.agents.items() if agent.sandbox is True]
    whose = [f"the turns of {askers}"] if askers else []
    if {"members", "guests"} & others.keys() and askers:
        whose.append("an owner's turns in a group")
    whose += [f"every turn of {in_words(always)}"] if always else []
    turns = ", and ".join(whose)
    if not cause:
        use = f"confines {turns}" if turns else "no turn needs it so far"
        return Finding("ok", f"The sandbox works, and {use}.")
    if turns:
        refusal = f"No sandbox can be made here, so the bot will refuse {turns}."
        return Finding("fail", refusal, f"{cause}\n{_OPT_OUT}")
    text = "No sandbox can be made here, and no turn needs one so far."
    if any(agent.sandbox and not agent.owners_only for agent in config.agents.values()):
        text += f"\nThe turns of {in_words(audience.KINDS)} would be refused."
    return Finding("note", f"{text}\n{cause}")


async def unfit_workspaces(config: Config, others: Mapping[str, list[str]]) -> list[Finding]:
    """The workspaces where a confined session will be refused, or will have no git."""
    askers, _ = _having(others, lambda name: config.agents[name].is_confined(for_others=True))
    is_used = askers or any(agent.sandbox is True for agent in config.agents.values())
    home = real(config.environ.get("HOME") or Path.home())
    found = []
    for name, workspace in config.workspaces.items() if is_used and config.has_local_host else ():
        title, key = f"{name}: {workspace.path}", f"workspaces.{name}.path"
        folder = workspace.path.resolve()
        if (folder / ".git").exists():
            continue
        if folder == home:
            text = f"{title} is your home, which the sandbox hides, so confined turns fail there."
            found.append(Finding("fail", text, f"Set {key} to a folder inside it."))
        elif not workspace.create and any((it / ".git").exists() for it in folder.parents):
            text = f"{title} is in a repository that is not cloned, so a confined agent has no git."
            if not await is_cloned_from_above(config, workspace):
                found.append(Finding("warn", text, _NOT_CLONED))
    return found


async def is_cloned_from_above(config: Config, workspace: Workspace) -> bool:
    """Whether confined sessions get clones of a repository that lies around the workspace."""
    if top := enclosures.top_of(workspace.spec, config.state_dir):
        sandboxes = [config.sandbox_for(it) for it in config.agents.values() if it.sandbox]
        with programs.empty_site(config) as site, contextlib.suppress(Failed):
            source = Git(replace(site, folder=top)).without_hooks()
            return await enclosures.offers(source, workspace.path, sandboxes)
    return False


def exposure(config: Config, others: Mapping[str, list[str]]) -> Iterator[Finding]:
    askers, agents = _having(others, lambda name: not config.agents[name].sandbox)
    if askers:
        text = f"{askers[0].upper()}{askers[1:]} can use {agents} without the sandbox.\n{RISK}"
        yield Finding("warn", text, "Remove `sandbox: false`, or add `owners_only: true`.")


def _having(others: Mapping[str, list[str]], is_meant: Callable[[str], bool]) -> tuple[str, str]:
    """The askers that can use an agent of some kind, and those agents, both in words."""
    found = {kind: names for kind in others if (names := [*filter(is_meant, others[kind])])}
    return in_words(found), in_words({name: None for names in found.values() for name in names})
