"""Says whose turns the sandbox confines, or whose are refused for want of one."""

import asyncio
from dataclasses import dataclass

from bot.cli.doctor import audience, sandbox
from bot.cli.setup.draft import Draft
from bot.cli.setup.terminal import Terminal
from bot.config.agents import presets
from bot.config.model import Config
from connectors.guide import SetupError


@dataclass(frozen=True, slots=True, kw_only=True)
class Confinement:
    is_used: bool = False
    """The sandbox works, and some sessions of the usual agent will run in it."""
    has_team: bool = False
    """The sandbox works, and members will use it."""
    reminders: tuple[str, ...] = ()
    """What will not work for others, even if the trial does."""


def settle(draft: Draft, dialog: Terminal, wish: bool | None) -> Confinement:
    """Write `sandbox` only if the owner chooses a value. The default needs no key."""
    config = draft.load()
    cause = sandbox.problem() if config.has_local_host else None
    if cause and wish:
        raise SetupError(f"No sandbox can be made here.\n{cause}")
    if wish is not None:
        config = _write(draft, config, wish)
    others = audience.others(config)
    support = sandbox.support(config, others, cause)
    if others or cause or wish is not None:
        dialog.heading("Sandbox")
        if support.level == "fail":
            dialog.warn(f"{support.text}\n{support.fix}")
            has_default = any(agent.sandbox == "auto" for agent in config.agents.values())
            question = "Run those turns without a sandbox, by writing `sandbox: false`?"
            if has_default and dialog.confirm(question, default=False):
                config = _write(draft, config, False)
        elif not config.has_local_host:
            dialog.say("Agents run elsewhere. A machine says when it joins if it has no sandbox.")
        elif wish is False:
            dialog.say("The sandbox stays off.")
        else:
            dialog.say(support.text)
        for finding in sandbox.exposure(config, others):
            dialog.warn(finding.text)
    unfit = asyncio.run(sandbox.unfit_workspaces(config, others))
    reminders = [f"{it.text}\n{it.fix}" for it in unfit]
    if (support := sandbox.support(config, others, cause)).level == "fail":
        reminders.append(f"{support.text}\nOnce that is mended, run setup again for the team.")
    usual, for_members = config.agents[config.choose_agent()], others.get("members", ())
    return Confinement(
        is_used=not cause and usual.is_confined(for_others=bool(others)),
        has_team=not cause and any(config.agents[name].sandbox for name in for_members),
        reminders=tuple(reminders),
    )


def _write(draft: Draft, config: Config, is_on: bool) -> Config:
    """Set the agents' `sandbox`. A `true` that is written there is never taken back."""
    for name in () if draft.document.get("agents") else presets():
        draft.section("agents", name)  # Naming one agent would drop the others.
    for name, agent in config.agents.items():
        if not agent.owners_only if is_on else agent.sandbox == "auto":
            if not (section := draft.section("agents", name)):
                section.fa.set_flow_style()  # A new line would come after the comments below it.
            section["sandbox"] = is_on
    return draft.load()
