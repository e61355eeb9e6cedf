"""Turns a typed command into what its agent is sent.

The host expands every command that has a file. An agent would obey its `allowed-tools` and run its
inline shell with no request that a mode or a rule could refuse. An agent also misses files that are
newer than its process or oddly saved, and may then run a built-in command of the same name.
"""

import asyncio
import contextlib
import re
from itertools import chain, zip_longest
from pathlib import Path

from msgspec.structs import replace

from bot.host.permissions.decisions import Request
from bot.host.reading import commands as reading
from bot.host.reading.places import Forbidden, Unsupported
from bot.host.slash_commands import discovery
from bot.host.slash_commands.templates import Template
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.turns.turn import Turn
from bot.link.command_folders import CommandFolder, skills_in
from bot.link.messages import Failed

SHELL_DEADLINE = 120.0
MAX_OUTPUT = 30_000

_SKILL = "This skill's files are in {folder}.\n\n"
_NOT_RUN = "[`{command}` was not run. {reason}]"
_ONLY_READING = "This turn may only read the workspace."
_PULLS_IN = re.compile(r"!(?=`)|(?<![\w`])@(?=\S)")


async def known_to_agent(
    turn: Turn, folders: tuple[CommandFolder, ...], name: str
) -> list[tuple[Site, Template]]:
    """The commands with this name in the turn's folder, and in the home of the agent's user."""
    sites = [turn.site]
    if not turn.start.is_guest:
        home = turn.start.agent.env.get("HOME") or Path.home()
        sites.append(Site(Path(home), turn.site.records))
    return [found for site in sites for found in await _named(site, folders, name)]


async def given_to_session(turn: Turn, name: str) -> list[tuple[Site, Template]]:
    """The skill with this name among those that bot.yaml gives the session."""
    if not (skills := turn.site.skills):
        return []
    return await _named(Site(skills.root, turn.site.records), skills_in("."), name)


async def expand(turn: Turn, folders: tuple[CommandFolder, ...], source: Site) -> None:
    """Reword the prompt of a command's turn. `source` is the workspace's own folder."""
    typed = turn.start.command
    name, arguments = (*typed[1:].split(maxsplit=1), "")[:2]
    rest = turn.prompt.removeprefix(typed)
    if not (found := await _candidates(turn, folders, source, name)):
        if turn.start.is_from_repository:  # The agent might run a built-in one of that name.
            raise Failed("agent_error", output=f"This session's checkout has no command {name}.")
        turn.prompt = _PULLS_IN.sub(r"\g<0> ", turn.prompt)  # An agent may expand arguments too.
        return
    # Another skill's folder may have this name too, and that skill may need a higher role.
    site, template = min(found, key=lambda it: it[1].names[0].lower() != name.lower())
    if not template.is_offered:
        raise Failed("agent_error", output=f"The skill {name} says that only the agent may use it.")
    path = site.relative(str(template.path)) or template.path
    if is_given := turn.site.is_in_skills(site.folder):
        path = site.folder / path
    is_judged = is_given or site.folder in (turn.site.folder, source.folder)
    if is_judged and not await turn.may_read(str(path)):
        raise Failed("agent_error", output=f"This turn may not read {template.path}.")
    turn.prompt = await _render(turn, site, template, arguments) + rest
    agent = turn.start.agent
    agent = replace(
        agent, model=template.model or agent.model, effort=template.effort or agent.effort
    )
    turn.start = replace(turn.start, agent=agent, is_command=False)


async def _candidates(
    turn: Turn, folders: tuple[CommandFolder, ...], source: Site, name: str
) -> list[tuple[Site, Template]]:
    """A repository's command comes before a skill of the session's, and that before the user's."""
    given = await given_to_session(turn, name)
    known = await (
        _named(turn.site, folders, name) if given else known_to_agent(turn, folders, name)
    )
    return known or ([] if turn.start.is_guest else await _named(source, folders, name)) or given


async def _named(
    site: Site, folders: tuple[CommandFolder, ...], name: str
) -> list[tuple[Site, Template]]:
    templates = await asyncio.to_thread(discovery.in_folder, site, folders)
    return [(site, it) for it in templates if name.lower() in map(str.lower, it.names)]


async def _render(turn: Turn, site: Site, template: Template, arguments: str) -> str:
    own_folder = str(site.folder / template.path.parent)

    def fill(text: str) -> str:
        text = text.replace("${CLAUDE_SKILL_DIR}", own_folder)
        return template.fill(
            text.replace("${CLAUDE_PROJECT_DIR}", str(turn.site.folder)), arguments
        )

    # The body is cut up first, so that an argument cannot add a shell command.
    outputs = await _outputs(turn, [*map(fill, template.shell_commands)])
    parts = zip_longest(map(fill, template.texts), outputs, fillvalue="")
    text = "".join(chain.from_iterable(parts)).strip()
    if arguments and template.fill(template.body, arguments) == template.body:
        text += f"\n\nARGUMENTS: {arguments}"
    return _SKILL.format(folder=own_folder) + text if template.folder.holds_skills else text


async def _outputs(turn: Turn, commands: list[str]) -> list[str]:
    """Run inline commands in order. Those that do more than read share one request."""
    readings = {command: await _read(turn, command) for command in commands}
    others = tuple(command for command, output in readings.items() if output is None)
    refusal = _ONLY_READING if turn.start.permissions == "read" else None
    if others and not refusal:
        request = _request(*others)
        decision = await turn.ask(request)
        refusal = None if decision.allow else decision.reason
    outputs, has_run = [], False
    for number, command in enumerate(commands):
        if command not in others:
            output = await _read(turn, command) if has_run else readings[command]
        elif refusal is not None or turn.ending.done():
            output = _NOT_RUN.format(command=command, reason=refusal)
        else:
            output, has_run = await _run(turn, f"inline-{number}", command), True
        outputs.append((output or "").strip()[:MAX_OUTPUT])
    return outputs


async def _read(turn: Turn, command: str) -> str | None:
    """The output of a command that only reads what the turn may read. None for any other."""
    with contextlib.suppress(Forbidden, Unsupported):
        output = await reading.run(command, ".", await turn.read_scope())
        request = _request(command, is_reading=True)
        decision = await turn.screen(request)
        if not decision.allow:
            return _NOT_RUN.format(command=command, reason=decision.reason)
        return output.data.decode(errors="replace")
    return None


def _request(*commands: str, is_reading: bool = False) -> Request:
    body = "\n".join(commands)
    return Request(
        kind="run", subjects=commands, title="Bash", body=body, tool="Bash", is_reading=is_reading
    )


async def _run(turn: Turn, step: str, command: str) -> str:
    turn.begin_step(step, command)
    try:
        async with asyncio.timeout(SHELL_DEADLINE):
            output = await Git(turn.site).run("bash", "-c", command, kind="exit", what=command)
    except (Failed, TimeoutError) as error:
        said = error.failure.output if isinstance(error, Failed) else "It took too long."
        turn.end_step(step, "failed", said)
        return f"[`{command}` failed. {said}]"
    turn.end_step(step, "done", output)
    return output.encode(errors="replace").decode()
