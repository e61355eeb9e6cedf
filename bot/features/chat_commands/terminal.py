"""Commands that move a conversation between the chat and a terminal, or copy it."""

import dataclasses
import shlex
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from bot.base.roles import Role
from bot.base.translations import bullets, code, one_line
from bot.config.model import Config
from bot.core import posts
from bot.core.commands import Category, Changes, Needs, Reach, command
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.router import failed_changes, new_places
from bot.router.admission import assign_member
from bot.router.arguments import Text
from bot.router.call import Call
from bot.sessions import confinement, lifecycle, queue, session_config
from bot.sessions.failures import failure_card, say_failure
from connectors.card import Card, Quote
from connectors.model import Message
from storage import sessions, turns

DEADLINE = 30.0
MAX_LISTED = 10

Found = tuple[str, link.Conversation, str, link.WorkspaceSpec]
"""An agent's name, its conversation, and the workspace that the conversation was in."""


@command("terminal", Category.SESSION, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.MEMBER)
def terminal(call: Call) -> None:
    """Stop the agent, and show the command that continues its conversation in a terminal."""
    tx, session = call.tx, call.session
    confinement.refresh(tx, session)
    agent, spec = session_config.agent_of(tx.config, session), lifecycle.checkout_of(session)
    if not (agent and agent.traits.terminal):
        raise Refusal("no_terminal", agent=session.agent)
    if not (spec and session.resume) or session.is_fork:
        raise Refusal("no_conversation")
    if session.resume_at:
        raise Refusal("rewound")
    for turn in turns.unfinished(tx.db, session.id):
        queue.stop(tx, turn, call.sender.id)
    arguments = (argument.replace("{id}", session.resume) for argument in agent.traits.terminal)
    typed = shlex.join((agent.command[0], *arguments))
    request = link.HandOver(session.id, spec, resume=session.resume)
    schedule(tx, Terminal(call.place, session.host, request, typed, session.agent), call.requester)


@command("adopt", Category.SESSION, role=Role.OWNER, changes=Changes.CHOICE)
def adopt(call: Call, conversation_id: str = "") -> None:
    """List the conversations begun in a terminal, or continue one here."""
    assert call.message
    if not (conversation_id or call.message.is_direct):
        raise Refusal("only_in_direct")
    job = Adopt(call.place.bot, call.message, conversation_id)
    schedule(call.tx, job, call.requester, holds=True)


@command(
    "fork", Category.SESSION, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.REQUEST, acts=True
)
def fork(call: Call, text: Text) -> None:
    """Run a request in a new thread, with a copy of this session's conversation."""
    if len(call.addressed.names) > 1:
        raise Refusal("one_member")
    session = call.session
    agent = session_config.agent_of(call.tx.config, session)
    if not (agent and agent.traits.forks):
        raise Refusal("no_fork", agent=session.agent)
    if not session.resume:
        raise Refusal("no_conversation")
    new_places.start_apart(call, text, fork_of=session.id)


class Terminal(Job, frozen=True, tag="terminal"):
    place: Place
    host: str
    request: link.HandOver
    typed: str
    agent: str = ""

    async def run(self, gateway: Gateway, key: str) -> Completion:
        try:
            request = self._complete(gateway.config)
            answer = await gateway.hosts[self.host].request(key, request, str, DEADLINE)
        except link.Failed as error:
            return say_failure(self.place, error.failure)
        return lambda tx: self._show(tx, answer)

    def _complete(self, config: Config) -> link.HandOver:
        """Add what is not to be stored. A sandboxed session cannot do without it."""
        if self.agent not in config.agents:
            if self.request.workspace.sandbox:
                raise link.Failed("agent_changed", self.agent)
            return self.request
        agent = session_config.agent_spec(config, self.agent, self.host)
        return replace(self.request, agent=agent, options=("--config", str(config.path)))

    def _show(self, tx: Transaction, answer: str) -> None:
        i18n, is_confined = tx.i18n(self.place), self.request.workspace.sandbox
        # A shell's prompt may run git in its folder, so nobody is sent into a clone.
        body = answer if is_confined else f"cd {shlex.quote(answer)} && {self.typed}"
        quote = Quote(title=i18n.plain("terminal.title"), body=body, language="bash")
        note = i18n.note("terminal.in_sandbox" if is_confined else "terminal.back")
        posts.say(tx, self.place, Card(quote=quote, notes=(note,)))


class Adopt(Job, frozen=True, tag="adopt"):
    bot: str
    message: Message
    wanted: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        config = gateway.config
        found: dict[str, Found] = {}
        for name in sorted(config.agents, key=lambda name: name != config.default_agent):
            if not config.agents[name].traits.converses:
                continue
            search = link.FindConversations(session_config.agent_spec(config, name, link.LOCAL))
            try:
                had = await gateway.hosts.local.request(
                    f"{key}{name}", search, list[link.Conversation], DEADLINE
                )
            except link.Failed as error:
                return partial(self.give_up, failure=error.failure)
            for conversation in had:
                if conversation.id.startswith(self.wanted) and (
                    where := _workspace(config, conversation)
                ):
                    found.setdefault(conversation.id, (name, conversation, *where))
        return lambda tx: self._end(tx, list(found.values()))

    def _end(self, tx: Transaction, found: list[Found]) -> None:
        if self.bot not in tx.bots:
            return
        call = self._call(tx)
        found = [match for match in found if not sessions.has_conversation(tx.db, match[1].id)]
        if self.wanted and len(found) == 1:
            call.attempt(lambda: _adopt(call, *found[0]))
        else:
            latest = sorted(found, key=lambda match: -match[1].at)[:MAX_LISTED]
            _tell(call, Card(text=_listing(call, latest)))

    def _call(self, tx: Transaction) -> Call:
        call = Call.of(tx, self.bot, self.message)
        change = failed_changes.Change(call.sender.id, "adopt", call.choice_thread)
        return dataclasses.replace(call, change=change if self.wanted else None)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        if self.bot in tx.bots:
            call = self._call(tx)
            _tell(call, failure_card(tx, call.place, failure))
        return True


def _tell(call: Call, card: Card) -> None:
    """Reply when nothing was adopted."""
    if call.change:
        failed_changes.report(call.tx, call.place, call.change, card)
    else:
        posts.say(call.tx, call.place, card)


def _workspace(config: Config, had: link.Conversation) -> tuple[str, link.WorkspaceSpec] | None:
    """Find the workspace of a conversation's folder, if the bot may use that folder."""
    path = Path(had.folder)
    if any(private.is_relative_to(path) for private in config.private_paths):
        return None

    def there(spec: link.WorkspaceSpec, limit: Path) -> link.WorkspaceSpec:
        is_below = had.repository != had.folder and Path(had.repository).is_relative_to(limit)
        repository = had.repository if is_below else None
        return replace(spec, path=had.folder, worktrees=False, repository=repository)

    for name, workspace in config.workspaces.items():
        if path.is_relative_to(workspace.path):
            return name, there(workspace.spec, workspace.path)
    for root in filter(path.is_relative_to, config.repos.roots):
        spec = config.repos.spec_of(link.WorkspaceSpec(had.folder, root=str(root)))
        return str(path.relative_to(root)), there(spec, root)
    return None


def _adopt(
    call: Call, agent: str, had: link.Conversation, workspace: str, spec: link.WorkspaceSpec
) -> str:
    call = call.to(agent) if call.team else call
    if call.latest:
        lifecycle.close(call.tx, call.latest, call.sender.id, state="replaced")
    session = lifecycle.begin(call.tx, call.home, had.title, agent=agent, host=link.LOCAL)
    assign_member(call, session)
    lifecycle.set_workspace(session, workspace, spec)
    session.resume = had.id
    key = "reply.resumed" if call.home == call.place else "reply.resumed_in_thread"
    posts.say(call.tx, call.place, call.i18n.markdown(key, title=session.title))
    return "adopted"


def _listing(call: Call, found: list[Found]) -> str:
    i18n = call.i18n
    lines = (
        i18n.markdown(
            "terminal.conversation",
            command=code(f"/adopt {had.id}"),
            title=one_line(had.title, lifecycle.MAX_TITLE),
            agent=agent,
            workspace=workspace,
        )
        for agent, had, workspace, _ in found
    )
    return bullets(lines) or i18n.markdown("terminal.none")
