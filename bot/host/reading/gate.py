"""Answers the shell commands of a turn that may only read, that plans, or that is a guest's.

In any other turn it answers those that read only skills, since that is how some agents load one.
"""

from dataclasses import replace

from bot.host.permissions.decisions import Decision, Request
from bot.host.reading import commands
from bot.host.reading.commands import Output
from bot.host.reading.places import Forbidden, Unsupported
from bot.host.turns.turn import Turn
from bot.link import messages as link

_ONLY_READING = "This turn may only read the workspace. {problem} " + commands.USAGE


def is_confined(start: link.Start) -> bool:
    return start.permissions == "read" or start.is_guest


async def answer(turn: Turn, request: Request) -> Output | Decision | None:
    """Run a command that only reads, or deny it. None leaves the request to the usual checks."""
    is_held = is_confined(turn.start) or turn.is_planning
    if request.kind != "run" or not (is_held or _would_ask_about_skill(turn, request)):
        return None
    try:
        scope = replace(await turn.read_scope(), is_skills_only=not is_held)
        output = await commands.run(request.subjects[0], request.folder or ".", scope)
    except Forbidden as error:
        return turn.refuse(request, str(error))
    except Unsupported as error:
        if turn.start.permissions != "read" and not turn.is_planning:
            return None
        return turn.refuse(request, _ONLY_READING.format(problem=error))
    # Running it has changed nothing, and only now is it known to be a command that reads.
    decision = await turn.screen(replace(request, is_reading=True, leaves_sandbox=False))
    return output if decision.allow else decision


def _would_ask_about_skill(turn: Turn, request: Request) -> bool:
    skills, is_free = turn.site.skills, turn.start.permissions == "auto"
    return bool(skills and not is_free and str(skills.root) in request.subjects[0] + request.folder)
