"""Carries out an agent's `gh` commands, if they are about its own session's pull request.

No word of the agent's reaches `gh` as it came: each option is known, and is spelled out again.
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from bot.host.remote import branches, descriptions, forge, rights
from bot.host.remote.pipes import Output
from bot.host.remote.rights import Refused
from bot.host.system import remotes
from bot.host.system.git import Git
from bot.host.turns.turn import Turn

MAX_VALUE = 120_000
"""Bytes. One argument of a program may have 128 KiB."""

_JSON = "--json=", "--jq= -q"
_TEXTS = "--title= -t", "--body= -b"
_OPTIONS = {
    "create": (
        *(*_TEXTS, "--base= -B", "--head= -H", "--draft -d", "--no-maintainer-edit"),
        *("--fill -f --fill-first --fill-verbose", "--milestone= -m"),
        *("--label= -l", "--reviewer= -r", "--assignee= -a"),
    ),
    "edit": (*_TEXTS, "--add-label=", "--remove-label=", "--add-reviewer=", "--add-assignee="),
    "comment": ("--body= -b",),
    "ready": ("--undo",),
    "view": (*_JSON, "--comments -c"),
    "list": (*_JSON, "--head= -H", "--state= -s", "--limit= -L"),
    "checks": (*_JSON, "--required", "--watch"),
    "diff": ("--name-only", "--patch"),
}
"""For each verb of `gh pr`, each option's spellings. One that ends in `=` takes a value."""
_READING = "view", "list", "checks", "diff"
# A whole jq program could print the environment, which holds the token.
_JQ_PATH = re.compile(r"\.\w*(\.\w+|\.?\[\d*\])*")

USAGE = (
    "In this sandbox, gh works only on this session's own pull request, and needs no login: "
    f"gh pr {'|'.join(_OPTIONS)}. Ask a person for anything else."
)


@dataclass(frozen=True, slots=True)
class Command:
    verb: str
    which: str | None
    """The number, address or branch that names a pull request."""
    options: dict[str, list[str]]
    """The values of each option that was given. A flag has none."""

    def spelled(self) -> list[str]:
        return [
            word
            for name, values in self.options.items()
            for word in [f"--{name}={value}" for value in values] or [f"--{name}"]
        ]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        known = ", ".join(option.split()[0].rstrip("=") for option in _OPTIONS[self.prog])
        raise Refused(f"{message[:200]}. In this sandbox, gh pr {self.prog} takes only {known}.")


def parse(words: Sequence[str]) -> Command:
    if len(words) < 2 or words[0] != "pr" or (verb := words[1]) not in _OPTIONS:
        raise Refused(USAGE)
    if any("\0" in word or len(word.encode(errors="replace")) > MAX_VALUE for word in words):
        raise Refused(f"An argument is not text, or is over {MAX_VALUE:,} bytes.")
    parser = _Parser(verb, add_help=False, allow_abbrev=False)
    parser.add_argument("which", nargs="?")
    valued = set()
    for option in _OPTIONS[verb]:
        spellings = option.replace("=", "").split()
        name = spellings[0].removeprefix("--")
        if "=" in option:
            parser.add_argument(*spellings, dest=name, action="append")
            valued.update(spellings)
        else:
            parser.add_argument(*spellings, dest=name, action="store_const", const=[])
    # Argparse would take a value that begins with a dash for an option.
    rest = iter(words[2:])
    joined = [(word, next(rest, "")) if word in valued else (word,) for word in rest]
    found = vars(parser.parse_args([part for pair in joined for part in _join(pair)]))
    which = found.pop("which")
    options = {name: values for name, values in found.items() if values is not None}
    if not all(map(_JQ_PATH.fullmatch, options.get("jq", ()))):
        raise Refused("In this sandbox, --jq takes only a path such as .url. Pipe --json to jq.")
    return Command(verb, which, options)


def _join(pair: tuple[str, ...]) -> tuple[str, ...]:
    return ("=".join(pair),) if pair[-1].startswith("-") else pair


async def perform(turn: Turn, words: Sequence[str]) -> Output:
    if [*words[:2]] in (["auth", "status"], ["--version"], ["version"]) or "--help" in words[:3]:
        return Output(text=f"{USAGE}\n")
    command, workspace = parse(words), rights.workspace_of(turn)
    if command.verb not in _READING:
        rights.check_may_publish(turn, f"gh pr {command.verb}")
    pull_request = forge.Forge(await rights.source_of(turn), branches.upstream_of(workspace))
    if not pull_request.is_available:
        by_hand = "`git push` works without it. Push, and ask a person to open the pull request."
        advice = rights.USE_THE_TOOL if rights.has_tool(turn) else by_hand
        raise Refused(f"gh is not installed on the bot's machine. {advice}")
    if command.which not in (None, workspace.branch, pull_request.upstream.branch):
        await _check_is_own(pull_request, command.which or "")
    command.options.pop("head", None)  # Whatever the agent calls its branch, the remote has ours.
    if command.verb == "create":
        await _complete(command, pull_request.git, turn)
    done = await pull_request.run(command.verb, *command.spelled())
    if done.status and command.verb == "create" and rights.has_tool(turn):
        return replace(done, errors=f"{done.errors}{rights.USE_THE_TOOL}\n")
    return done


async def _check_is_own(pull_request: forge.Forge, which: str) -> None:
    url = await pull_request.find() or ""
    if not url or which.removeprefix("#") not in (url, url.rpartition("/")[2]):
        raise Refused(f"{which[:200]} is not this session's open pull request. {USAGE}")


async def _complete(command: Command, source: Git, turn: Turn) -> None:
    """Add the base, and the texts that `--fill` stands for. Like gh, this pushes nothing."""
    workspace, options = rights.workspace_of(turn), command.options
    async with branches.opened(source, workspace, branches.upstream_of(workspace)) as branch:
        tip, target = branch.tip, branch.target
    if not tip:
        advice = rights.how_to_push(turn, await remotes.main_of(source))
        raise Refused(f"The branch is not pushed yet. {advice}")
    if target.branch:
        options.setdefault("base", [target.branch])
    if options.pop("fill", None) is not None:
        since = target.tip or workspace.checkout().base or "HEAD"
        title, body = await descriptions.title_and_body(source, tip, since)
        options.setdefault("title", [title])
        options.setdefault("body", [body])
