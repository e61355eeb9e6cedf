"""/skills, and the buttons of an update. A bot that has no skills loads nothing more."""

import re
from typing import Literal

from bot.base.roles import Role
from bot.base.translations import Markdown, code
from bot.config.skills import GitSource
from bot.core.commands import Category, Reply, button, command
from bot.core.jobs import schedule
from bot.core.refusals import Refusal
from bot.router.arguments import Text
from bot.router.call import Call
from bot.sessions import choices, session_config


@command("skills", Category.AGENT, role=Role.MEMBER)
def skills(call: Call, action: Literal["list", "update"] | None = None, source: Text = "") -> Reply:
    """List the skills that agents get here. An owner can update those from git."""
    if action == "update":
        call.require(Role.OWNER)
    if not call.tx.config.skill_sources:
        return call.i18n.markdown("skills.none")
    from bot.features.skills.listing import ListSkills
    from bot.features.skills.updates import OfferUpdate

    if action != "update":
        schedule(call.tx, ListSkills(call.place, _workspace(call)), call.requester, holds=True)
        return None
    for found in _git_sources(call, source):
        schedule(call.tx, OfferUpdate(call.place, found.id), call.requester)
    return None


@button("skills_update", role=Role.OWNER)
def decide_update(call: Call, target: str) -> Reply:
    from bot.features.skills.updates import decide

    decide(call, target)
    return None


def _workspace(call: Call) -> str | None:
    if (session := call.open_session) and session.workspace:
        return session_config.workspace_name(call.tx.config, session)
    return chosen[0] if (chosen := choices.workspace(call.tx, call.home)) else None


def _git_sources(call: Call, typed: str) -> list[GitSource]:
    """The sources of this bot and of all workspaces whose names hold what was typed."""
    config = call.tx.config
    lists = config.skills, call.bot.skills, *(it.skills for it in config.workspaces.values())
    known = {it.label: it for listed in lists for it in listed if isinstance(it, GitSource)}
    if not known:
        raise Refusal("no_git_skills")
    # A platform may have made a link of it. It is not repeated, since it may hold a password.
    typed = re.sub(r"\[(.+?)\]\(.*?\)|(?<=://)[^/\s]*@", r"\1", typed).strip("`<>\"' ")
    found = [typed] if typed in known else [it for it in known if typed.lower() in it.lower()]
    if not found:
        raise Refusal("no_such_skill_source", known=Markdown(", ".join(map(code, known))))
    return [known[label] for label in found]
