"""One real turn, which shows that the agent answers where a teammate's would run."""

import asyncio
import tempfile
from collections.abc import Awaitable
from pathlib import Path

from msgspec.structs import replace

from bot.base.translations import Translator, one_line
from bot.cli.doctor.sandbox import is_cloned_from_above
from bot.cli.setup.proposals.folders import committed
from bot.cli.setup.terminal import Terminal
from bot.cli.setup.trial_host import TrialHost, trial_host
from bot.config.agents import Agent
from bot.config.model import Config
from bot.core.failure_details import details_of
from bot.link import messages as link
from bot.sessions.session_config import agent_spec

DEADLINE = 120.0
SETUP_DEADLINE = 300.0
"""Further seconds for a turn that runs the workspace's `setup`."""

_PROMPT = "This is a test of your set-up. Use no tools, and say in one sentence that you are ready."
_COMMAND = "echo The shell is ready."
_SHELLS = "sh", "bash", "dash", "zsh"
_REMEDIES = {
    "setup": "The workspace's setup failed, as it would for every teammate: {subject}\n"
    "Mend or remove `setup` in bot.yaml.",
    "not_logged_in": "The agent is not logged in, or its key was refused.\n"
    "Start it once in a terminal and log in, or mend its key.",
    "provider_down": "The model's provider is down or cannot be reached.\n"
    "Check the network, HTTPS_PROXY and the provider's address.",
    "unknown_model": "The provider does not know this model, or this account may not use it.\n"
    "Change the agent's `model` in bot.yaml.",
    "usage_limit": "The agent's account has reached its usage limit. Wait, or raise the limit.",
    "rate_limit": "The model's provider is limiting this account's rate. Wait a few minutes.",
    "crash": "The agent crashed, with exit status {subject}. See whether it starts in a terminal.",
}
"""For failures whose words in the chat speak of a session that a trial does not have."""


def can_try(agent: Agent) -> bool:
    """Whether it is safe to send the agent something. Any other program might deploy, say."""
    is_shell = len(agent.command) == 1 and Path(agent.command[0]).name in _SHELLS
    return agent.traits.converses or is_shell


class Trial:
    def __init__(
        self, config: Config, dialog: Terminal, *, agent: str, workspace: str, is_confined: bool
    ) -> None:
        self._config, self._dialog = config, dialog
        self._agent, self._workspace = config.agents[agent], config.workspaces[workspace]
        self._spec = agent_spec(config, agent, link.LOCAL)
        self._sandbox = config.sandbox_for(self._agent) if is_confined else None
        self._is_cloned = is_confined and (
            bool(committed(self._workspace.path, config.environ))
            or asyncio.run(is_cloned_from_above(config, self._workspace))
        )

    @property
    def description(self) -> str:
        where = "in the sandbox" if self._sandbox else "outside the sandbox"
        if self._is_cloned:
            where += f", in a new clone of {self._workspace.path}"
            where += ", after its setup" if self._workspace.setup else ""
        cost = "one small request to its model" if self._agent.traits.converses else "nothing"
        effect = "changes nothing in your workspace"
        return f"This runs {self._spec.name} once {where}.\nIt costs {cost}, and {effect}."

    async def run(self) -> bool:
        """Run the turn and show how it went. Return whether all of it worked."""
        setup = self._workspace.setup if self._is_cloned else None
        failure = await self._attempt(setup)
        if failure and failure.kind == "setup" and setup:
            self._dialog.say("Trying the agent without it.")
            await self._attempt(None)
        return not failure

    async def _attempt(self, setup: str | None) -> link.Failure | None:
        deadline = DEADLINE + (SETUP_DEADLINE if setup else 0)
        self._dialog.say(f"Waiting for up to {deadline / 60:.0f} minutes. Ctrl-C stops the trial.")
        try:
            with tempfile.TemporaryDirectory() as empty:
                async with trial_host(self._config) as host, asyncio.timeout(deadline):
                    try:
                        result = await self._turn(host, setup, empty)
                    finally:
                        self._name_refused(host.refused)
        except TimeoutError:
            slow = "the setup ends by itself, and that " if setup else ""
            problem = f"No answer came in time. Check that {slow}the agent can reach its model."
            self._dialog.warn(problem)
            return link.Failure("stalled")
        except OSError as error:
            self._dialog.warn(f"The process that runs agents does not work: {self._shown(error)}")
            return link.Failure("host_unavailable")
        if result.failure:
            self._explain(result.failure)
        else:
            self._dialog.say(f"{self._spec.name} answered: {one_line(self._shown(result.text))}")
        return result.failure

    def _turn(self, host: TrialHost, setup: str | None, empty: str) -> Awaitable[link.Result]:
        converses = self._agent.traits.converses
        if converses and not self._sandbox:  # A session's conversation would stay in the real home.
            return host.ask(link.Aside(self._spec, _PROMPT))
        spec = replace(self._workspace.spec, setup=setup, has_clone=True)
        spec = spec if self._is_cloned else link.WorkspaceSpec(empty)
        start = link.Start(
            turn="trial",
            boot=host.boot,
            session="trial",
            prompt=_PROMPT if converses else _COMMAND,
            agent=replace(self._spec, instructions=self._agent.instructions),
            workspace=replace(spec, sandbox=self._sandbox),
            permissions="ask" if converses else "auto",
            rules=link.Rules(deny=self._workspace.deny if converses else ()),
            patience=link.Patience(retry_after=1),
        )
        return host.run(start)

    def _name_refused(self, hosts: list[str]) -> None:
        if hosts:
            self._dialog.warn(
                f"The sandbox refused to connect to: {self._shown(', '.join(hosts))}\n"
                f"If one of these is needed, add it to agents.{self._spec.name}.network."
            )

    def _explain(self, failure: link.Failure) -> None:
        if output := self._shown(details_of(failure, Translator("en"))).strip():
            self._dialog.say("\n".join(f"  {line}" for line in output.splitlines()[-12:]))
        if remedy := _REMEDIES.get(failure.kind):
            words = remedy.format(subject=failure.subject)
        else:
            words = Translator("en").plain(f"failure.{failure.kind}", subject=failure.subject)
        self._dialog.warn(self._shown(words))

    def _shown(self, text: object) -> str:
        """What an agent or a build wrote must hold no secret, and must not drive the terminal."""
        masked = self._config.mask.text(str(text))
        return "".join(char if char.isprintable() or char == "\n" else " " for char in masked)
