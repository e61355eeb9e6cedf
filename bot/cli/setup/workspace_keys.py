"""Offers a workspace the commands that its files suggest, and the `edits` mode for a team."""

import asyncio
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bot.cli.doctor.sandbox import is_cloned_from_above
from bot.cli.setup.answers import listed, unquoted, yes_or_no
from bot.cli.setup.draft import Draft, on_one_line
from bot.cli.setup.proposals.folders import folders_of
from bot.cli.setup.proposals.proposal import propose
from bot.cli.setup.terminal import Terminal
from bot.link.rules import MAX_RULE
from connectors.guide import SetupError

_BUILT_IN = "cd", "source", "export", "set", "exec", "command", "for", "if", "while", "."
_PURPOSES = {
    "setup": "runs once in each new checkout",
    "check": "passes or fails the work in a review, a race, a merge or a goal",
    "allow": "lists commands that run without asking in every session, exactly as written",
    "sandboxed.allow": "lists more, for a sandboxed clone. A * stands for any arguments",
}
_EDITS = (
    "A teammate's session is sandboxed, in a clone of its own, so its edits touch nobody's files.\n"
    "In the edits mode it makes them without asking, and the allowed commands run what it wrote.\n"
    "All other sessions go on asking."
)


def offer(name: str, draft: Draft, dialog: Terminal, *, has_sandboxed_team: bool) -> None:
    """Ask about each key that the workspace does not have yet."""
    config = draft.load(unchecked=lambda _: True)
    workspace, section = config.workspaces[name], draft.section("workspaces", name)
    folders = folders_of(workspace.path, config.environ)
    proposal, is_repository = propose(folders), (workspace.path / ".git").exists()
    is_repository = is_repository or asyncio.run(is_cloned_from_above(config, workspace))
    # Whoever names approvers wants them to be asked.
    is_guarded = workspace.approvers or not workspace.self_approval
    has_clones = has_sandboxed_team and is_repository and not is_guarded
    proposed: dict[str, str | Sequence[str]] = {
        "setup": proposal.setup if is_repository else "",
        "check": proposal.check,
        "allow": () if is_guarded else proposal.allow,
        "sandboxed.allow": proposal.sandboxed_allow if has_clones else (),
    }
    missing = {key: value for key, value in proposed.items() if value and not _has(section, key)}
    offers_edits = has_clones and not _has(section, "sandboxed.permissions")
    broken = [Path(folder, file) for folder in folders for file in folders[folder].broken()]
    if not (missing or offers_edits or broken):
        return

    dialog.heading(f"Proposals for {name}")
    if missing:
        dialog.say("They come from the workspace's files. Nothing has been run.")
    if missing and dialog.is_interactive:
        dialog.say("For each, press Enter to accept it, type no, or type what to use instead.")
    for path in broken:
        dialog.warn(f"{path} cannot be parsed, so nothing is proposed from it.")
    search = config.environ.get("PATH")
    for key, value in missing.items():
        dialog.say(f"\n{key} {_PURPOSES[key]}.")
        if isinstance(value, str):
            answer: Any = _ask_command(key, value, search, dialog)
        else:
            answer = _ask_rules(value, search, dialog)
        if answer:
            *parents, last = key.split(".")
            draft.section("workspaces", name, *parents)[last] = answer
    if offers_edits:
        dialog.say(f"\n{_EDITS}")
        if dialog.confirm("Start those sessions in the edits mode?", default=True):
            draft.section("workspaces", name, "sandboxed")["permissions"] = "edits"


def _has(section: Any, key: str) -> bool:
    *parents, last = key.split(".")
    return last in ((section.get(parents[0]) or {}) if parents else section)


def _ask_command(key: str, proposed: str, search: str | None, dialog: Terminal) -> str:
    def read(answer: str) -> str:
        if (is_yes := yes_or_no(answer)) is not None:
            return proposed if is_yes else ""
        _require_meant([command := unquoted(answer)], search, dialog)
        return _literal(command)

    dialog.say(f"  {proposed}")
    if absent := _absent(proposed.split(" && "), search):
        dialog.warn(f"This is not on the PATH: {absent}")
        if key == "setup" and dialog.is_interactive:
            dialog.warn("Until you install it, this setup makes turns fail.")
        elif key == "setup":
            dialog.warn("So this setup is left out, since it would make turns fail.")
            return ""
    return dialog.ask(f"Use this {key}", read, default="yes")


def _ask_rules(proposed: Sequence[str], search: str | None, dialog: Terminal) -> list[str]:
    def read(answer: str) -> list[str]:
        if (is_yes := yes_or_no(answer)) is not None:
            return [*proposed] if is_yes else []
        rules = listed(answer)
        if any(len(rule) > MAX_RULE for rule in rules):
            raise SetupError(f"A rule may have {MAX_RULE} characters. Put commas between rules.")
        _require_meant([rule for rule in rules if rule not in proposed], search, dialog)
        return rules

    dialog.say(f"  {', '.join(proposed)}")
    return on_one_line(map(_literal, dialog.ask("Use these rules", read, default="yes")))


def _require_meant(commands: Iterable[str], search: str | None, dialog: Terminal) -> None:
    """Keep a reply such as "why" or "looks good" from being saved as a command."""
    absent = _absent(commands, search)
    if absent and not dialog.confirm(f"Not on the PATH: {absent}. Use it anyway?", default=False):
        raise SetupError("Press Enter to accept the proposal, type no, or type a command.")


def _absent(commands: Iterable[str], search: str | None) -> str:
    """The programs that begin these commands, and that a shell would look for in vain."""
    firsts = dict.fromkeys(word for command in commands for word in command.split()[:1])
    names = (word for word in firsts if word not in _BUILT_IN and not re.search("[/=:($]", word))
    return ", ".join(name for name in names if not shutil.which(name, path=search))


def _literal(text: str) -> str:
    """Keep `${NAME}` for the shell, since bot.yaml would fill it in."""
    return text.replace("${", "$${")
