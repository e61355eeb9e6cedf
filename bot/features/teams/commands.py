"""The command that puts several agents in a chat."""

import re
from typing import Annotated

from bot.base.roles import Role
from bot.base.translations import one_line
from bot.core.commands import Category, Changes, Reply, command
from bot.core.refusals import Refusal
from bot.features.teams import membership
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call

_USAGE = "[list | add AGENT… | remove AGENT… | default AGENT | brief TEXT]"


@command("team", Category.AGENT, role=Role.MEMBER, changes=Changes.CHAT)
def team(call: Call, text: Annotated[str, Rest(_USAGE)] = "") -> Reply:
    """Put several agents here, and pick who answers with `@name`. `brief off` removes the brief."""
    verb, *rest = text.split(maxsplit=1) or ["list"]
    match verb.lower(), rest:
        case "list" | "brief", []:
            return membership.listing(call)
        case "brief", [brief]:
            return membership.brief(call, "" if brief.lower() == "off" else brief)
        case "add", [names]:
            return membership.add(call, _agents(call, names))
        case "remove", [names]:
            return membership.remove(call, _agents(call, names))
        case "default", [names] if len(found := _agents(call, names)) == 1:
            return membership.make_default(call, found[0])
    raise BadArguments


def _agents(call: Call, typed: str) -> list[str]:
    """Parse agents' names. A member that has left bot.yaml can still be named, to remove it."""
    agents = call.tx.config.agents
    known = {name.lower(): name for name in (*agents, *(call.team.members if call.team else ()))}
    if not (names := re.findall(r"[^\s,，、@＠`]+", typed)):
        raise BadArguments
    for name in names:
        if name.lower() not in known:
            raise Refusal("no_such_agent", name=one_line(name, 80), names=", ".join(agents))
    return [known[name.lower()] for name in names]
