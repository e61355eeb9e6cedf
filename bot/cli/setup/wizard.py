"""The steps of `crewline setup`, in order."""

import asyncio
import re
import shlex
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path

import typer

from bot.cli.setup import confinement, workspace_keys
from bot.cli.setup.answers import unquoted
from bot.cli.setup.bots import add_bot
from bot.cli.setup.draft import Draft, variables_in
from bot.cli.setup.flags import Flags
from bot.cli.setup.platforms import guides, platform_names
from bot.cli.setup.terminal import Terminal
from bot.cli.setup.trial import Trial, can_try
from bot.config.load import warnings
from bot.config.model import WEB, Config
from bot.gateway.configuration import load
from connectors.guide import SetupError


class Wizard:
    def __init__(
        self, path: Path, environ: Mapping[str, str], flags: Flags, dialog: Terminal
    ) -> None:
        self._flags, self._dialog, self._environ = flags, dialog, environ
        self._draft = Draft(path, environ)
        # A bot's missing or swapped credentials may be what we are here to mend.
        self._before = self._draft.load(unchecked=lambda _: True)
        self._known = self._before.workspaces if self._draft.document.get("workspaces") else {}
        self._workspace: str | None = None
        """The workspace that was named in this run."""
        self._confinement = confinement.Confinement()

    def prepare(self) -> str:
        """Ask every question and save the answers. Return the bot's name."""
        self._dialog.say(f"Setting up {self._draft.path}. Nothing is written until the end.")
        self._choose_agent()
        self._choose_workspace()
        name = self._choose_platform()
        self._confinement = confinement.settle(self._draft, self._dialog, self._flags.sandbox)
        self._offer_proposals(has_sandboxed_team=self._confinement.has_team)
        self._draft.save()
        return name

    def conclude(self, name: str, *, options: list[str]) -> None:
        """Say what was saved and what to run next. `options` point a command at this bot.yaml."""
        dialog, draft = self._dialog, self._draft
        config = self._saved()
        dialog.heading("Done")
        dialog.say(f"Saved {draft.path}")
        if draft.secrets:
            dialog.say(f"Saved {draft.env_path}, which only you can read")
        for warning in (*warnings(config), *self._confinement.reminders):
            dialog.warn(warning)
        for variable in sorted(variables_in(draft.document.get("bots")) & draft.saved.keys()):
            if self._environ.get(variable, "") not in ("", draft.saved[variable]):
                dialog.warn(f"{variable} in your environment overrides .env. Unset it first.")
        dialog.say(f"\nStart it, or restart it, with: {shlex.join(['crewline', 'run', *options])}")
        if name == WEB:
            dialog.say("It prints a link to the web chat.")
        elif config.bots[name].owners:
            dialog.say("Then send the bot a direct message.")
        else:
            dialog.say(
                "The bot has no owner yet, so it prints a pairing code at start.\n"
                "Send it that code in a direct message to become the owner."
            )
        dialog.say(f"If something is amiss: {shlex.join(['crewline', 'doctor', *options])}")

    def try_a_turn(self, bot: str, *, options: list[str]) -> bool:
        """Run the trial turn, if it is wanted. Return False if it failed or was stopped."""
        config, dialog, wish = self._saved(), self._dialog, self._flags.trial
        name = config.choose_agent()
        agent, is_unasked = config.agents[name], wish is None and not dialog.is_interactive
        same = ["--platform", config.all_bots[bot].platform, *(["--name", bot] * (bot != WEB))]
        again = shlex.join(["crewline", "setup", "--yes", "--trial", *same, *options])
        if is_unasked and agent.traits.converses:
            dialog.say(f"To try the agent with one small request to its model: {again}")
        if wish is False or is_unasked:
            return True
        dialog.heading("Trial")
        if not (config.has_local_host and can_try(agent)):
            why = f"{name} is no coding agent" if config.has_local_host else "agents run elsewhere"
            dialog.say(f"There is no trial, since {why}.")
            return True
        workspace = self._workspace or config.default_workspace or next(iter(config.workspaces))
        is_confined = self._confinement.is_used
        trial = Trial(config, dialog, agent=name, workspace=workspace, is_confined=is_confined)
        dialog.say(trial.description)
        try:
            is_free = not agent.traits.converses
            if not (wish or is_free or dialog.confirm("Run the trial?", default=True)):
                return True
            has_worked = asyncio.run(trial.run())
        except (typer.Abort, KeyboardInterrupt):
            dialog.say("\nThe trial was stopped. Your settings are saved.")
            return False
        if not has_worked:
            dialog.say(f"Your settings are saved. To try again: {again}")
        return has_worked

    def _choose_agent(self) -> None:
        config, dialog = self._before, self._dialog
        dialog.heading("Agent")
        usable = [
            name for name, agent in config.agents.items() if agent.is_installed(config.environ)
        ]
        coding = [name for name in usable if config.agents[name].traits.converses]
        dialog.say(f"Found: {', '.join(coding)}." if coding else "Found no coding agent on PATH.")
        chosen = present = config.choose_agent()
        if self._flags.agent or len(coding) > 1:
            options = dict.fromkeys(usable if self._flags.agent else [*coding, present], "")
            question = "Agent for new sessions"
            chosen = dialog.choose(question, options, given=self._flags.agent, default=present)
        if chosen != present or self._flags.agent:
            document = self._draft.document
            if "default_agent" in document:
                document["default_agent"] = chosen
            else:  # Further down, it would come between a comment and the section it is about.
                document.insert(0, "default_agent", chosen)

    def _choose_workspace(self) -> None:
        draft, dialog, here = self._draft, self._dialog, Path.cwd()
        dialog.heading("Workspace")
        known = {name: workspace.path for name, workspace in self._known.items()}
        default = ""
        if known:
            dialog.say(f"Agents work in: {', '.join(map(str, known.values()))}")
            question = "Another folder, or Enter for none"
        elif dialog.is_interactive and (here / ".git").exists() and here not in draft.path.parents:
            question, default = "Folder for agents to work in", str(here)
        else:
            question = "Folder for agents to work in, or Enter for a new empty one"
        folder = dialog.ask(question, _folder, given=self._flags.workspace, default=default)
        self._workspace = next((name for name in known if known[name] == folder), None)
        if folder and not self._workspace:
            stem = re.sub(r"[^\w.-]+", "-", folder.name) or "root"
            names = chain([stem], (f"{stem}-{number}" for number in count(2)))
            name = self._workspace = next(
                candidate for candidate in names if candidate not in known
            )
            draft.section("workspaces", name)["path"] = str(folder).replace("${", "$${")
        if folder or not known:
            dialog.say(f"Agents will work in {folder or draft.path.with_name('workspace')}")
        if folder and (folder / ".git").exists():
            dialog.say("Once others can use the bot too, each session gets its own checkout of it.")

    def _choose_platform(self) -> str:
        dialog, flags = self._dialog, self._flags
        dialog.heading("Platform")
        if not flags.platform and not dialog.is_interactive:
            raise SetupError(f"Name a platform with --platform: {platform_names()}.")
        options = {name: guide.title if guide else "" for name, guide in guides().items()}
        options[WEB] = "only the web chat, which needs no account"
        platform = dialog.choose("Platform", options, given=flags.platform, default=WEB)
        if platform != WEB:
            return add_bot(platform, self._draft, self._before, flags, dialog)
        if flags.members or flags.owners:
            raise SetupError("The web chat has one user. --owner and --member need a platform.")
        if not self._before.bots:
            dialog.say(
                "The web chat is for you alone. For a team, run setup again with a platform."
            )
        if not self._before.web:
            self._draft.document["web"] = {}
        return WEB

    def _offer_proposals(self, *, has_sandboxed_team: bool) -> None:
        """A script's second run leaves a workspace as it is, unless it asks for proposals."""
        wish = self._flags.proposals
        for name in [self._workspace] if self._workspace else self._known:
            if (self._dialog.is_interactive or name not in self._known) if wish is None else wish:
                workspace_keys.offer(
                    name, self._draft, self._dialog, has_sandboxed_team=has_sandboxed_team
                )

    def _saved(self) -> Config:
        return load(self._draft.path, {**self._environ, **self._draft.secrets})


def _folder(answer: str) -> Path | None:
    if not answer:
        return None
    try:
        # A terminal quotes or escapes a folder that is dropped on it.
        spellings = answer, unquoted(answer), re.sub(r"\\(.)", r"\1", answer)
        folders = [Path(spelling).expanduser().resolve() for spelling in spellings]
    except RuntimeError:
        raise SetupError(f"{answer} is not a folder.") from None
    if not (folder := next(filter(Path.is_dir, folders), None)):
        raise SetupError(f"{folders[1]} is not a folder. Name one that exists.")
    return folder
