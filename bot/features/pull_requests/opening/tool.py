"""The agent's tool. A person sees exactly what would go to the forge, and must allow it."""

from collections.abc import Awaitable
from functools import partial
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from bot.base import retries
from bot.base.roles import Role
from bot.base.translations import Translator, one_line
from bot.core.failure_details import details_of
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, Requester, schedule
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.core.wakeups import JOBS
from bot.features.pull_requests import access
from bot.features.pull_requests.forges.errors import Unavailable
from bot.features.pull_requests.opening import description, existing, opener
from bot.features.pull_requests.opening.authoring import Author
from bot.features.pull_requests.opening.commands import pull_request
from bot.features.pull_requests.opening.opener import Opener
from bot.features.pull_requests.opening.request import Outcome, Request
from bot.features.pull_requests.posting import inert
from bot.features.pull_requests.worksite import Worksite
from bot.link import messages as link
from bot.link import rules
from bot.link.peer import HostAway
from bot.link.repository import branch_of
from bot.router.call import Call, role_for
from bot.sessions import approvals, card, host_commands, lifecycle, session_config, tool_calls
from connectors.model import Person
from storage import jobs, turns
from storage.tables import Approval, Session, Turn
from storage.tables.askers import Asker, AskerKind

NAME = "open_pull_request"

_ENGLISH = Translator("en")


def _is_offered(tx: Transaction, session: Session, _turn: Turn) -> bool:
    """A flow decides what becomes of its own checkouts."""
    spec = lifecycle.checkout_of(session)
    if session.guest or not (spec and spec.has_own_checkout) or spec.start:
        return False
    return access.may_have_forge(tx.config, session_config.workspace_name(tx.config, session))


@gateway_tool(NAME, posts=True, offered=_is_offered)
def open_pull_request(
    use: ToolUse,
    title: Annotated[str, Meta(pattern=r"\S", max_length=description.MAX_TITLE)],
    body: Annotated[str, Meta(max_length=description.MAX_BODY)] = "",
    draft: bool | None = None,
) -> None:
    """Commit what is left, push, and open this session's pull request. Returns its address.

    Use it instead of `git push` and `gh`. A person is shown your text, and must allow it. Describe
    the change, and follow the repository's template for pull requests if it has one. If the pull
    request is open already, your work is pushed to it, and its title and body stay as they are.
    """
    _check(use.tx, use.session, use.turn)
    request = Request(
        place=use.place,
        session=use.session.id,
        person=use.turn.asker,
        title=use.tx.config.mask.text(inert(one_line(title, description.MAX_TITLE))),
        is_draft=draft,
        body=inert(body.strip()),
        turn=use.turn.id,
    )
    schedule(use.tx, AskPermission(use.call, request), card.requester_of(use.tx, use.turn))


def _check(tx: Transaction, session: Session, turn: Turn) -> None:
    """Raise `Refusal` unless this turn may publish."""
    role, place = Role[turn.role.upper()], card.place_of(session, turn)
    if role < Role.MEMBER or turn.is_planning or "read" in (turn.mode, turn.permissions):
        raise Refusal("turn_may_not_publish")
    if not ((spec := lifecycle.checkout_of(session)) and spec.is_private):
        raise Refusal("no_branch")
    if role < (needed := _role_of_command(Call.at(tx, place, Person(id=turn.asker)))):
        raise Refusal("role", role=str(needed))
    name = session_config.workspace_name(tx.config, session)
    denied = session_config.workspace_rules(tx, name, session).deny
    branch = spec.upstream.branch if spec.upstream else branch_of(session.id)
    commands = "git commit", f"git push origin {branch}", "gh pr create"
    if rule := rules.denial(denied, "run", commands) or rules.denial(
        denied, "tool", (NAME, f"mcp__crewline__{NAME}")
    ):
        raise Refusal("rule_forbids_publishing", rule=rule)


def _role_of_command(call: Call) -> Role:
    return role_for(call, pull_request.name, pull_request.role)


class _ToolJob(Job, frozen=True):
    call: str
    request: Request

    deadline = None  # Each step has its own.

    async def answering_errors(self, work: Awaitable[Completion]) -> Completion:
        try:
            return await work
        except Refusal as refusal:
            why = _ENGLISH.plain(f"refusal.{refusal.reason}", **refusal.values)
        except HostAway:
            raise
        except link.Failed as error:
            said = _ENGLISH.plain(f"failure.{error.failure.kind}", subject=error.failure.subject)
            why = f"{said}\n{details_of(error.failure, _ENGLISH)}".strip()
        return lambda tx: tool_calls.answer(tx, self.call, why, is_error=True)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        return tool_calls.fail(tx, self.call, failure)


class AskPermission(_ToolJob, frozen=True, tag="pull_request_ask"):
    """Completes the agent's text, finds where it would go, and shows that to a person."""

    async def run(self, gateway: Gateway, key: str) -> Completion:
        return await self.answering_errors(self._prepare(gateway, key))

    async def _prepare(self, gateway: Gateway, key: str) -> Completion:
        request = self.request
        site = await gateway.transact(
            lambda tx: Worksite.of(tx, tx.db.get_one(Session, request.session))
        )
        with opener.explaining_errors():
            forge = await access.forge_of(gateway, key, site)
            async for attempt in retries.up_to(opener.PATIENCE, Unavailable):
                with attempt:
                    pull = await existing.find(gateway, key, forge, site) if forge else None
            outline = await existing.outline(gateway, key, forge, site)
        pull = pull if pull and pull.state == "open" else None
        author = await Author.of(gateway, request)
        # A body that is not shown is dropped, in case the pull request is merged meanwhile.
        written = "" if pull else description.in_template(request.body or "", outline.template)
        body = await author.signed(written)
        i18n, settings = author.i18n, access.settings_of(gateway, site.workspace)
        is_draft = request.wants_draft(by_default=pull.is_draft if pull else settings.draft)
        branch = pull.target if pull else opener.target_of(outline)
        target = f"{forge.repository.name}:{branch}" if forge else branch
        route = i18n.plain("opening.shown_draft" if is_draft else "opening.shown", target=target)
        shown = i18n.plain("opening.shown_update", url=pull.url) if pull else body
        text = f"{request.title}\n{route}\n\n{shown}"
        heading = i18n.plain("opening.ask_update" if pull else "opening.ask")
        allowed = OpenIfAllowed(self.call, replace(request, body=body))
        return partial(self._ask, link.Asked(_approval_of(self.call), heading, text), allowed)

    def _ask(self, asked: link.Asked, then: "OpenIfAllowed", tx: Transaction) -> None:
        turn = turns.get(tx.db, self.request.turn or "")
        if turn and turn.state in turns.STARTED:
            approvals.ask(tx, turn, asked)
            by, later = Requester(self.request.place, turn.asker), tx.config.approvals.deny_after
            schedule(tx, then, by, delay=2 * later, key=asked.approval)


class OpenIfAllowed(_ToolJob, frozen=True, tag="pull_request_allowed"):
    """It has its approval's id, and falls due when that is decided."""

    async def run(self, gateway: Gateway, key: str) -> Completion:
        return await self.answering_errors(self._open(gateway, key))

    async def _open(self, gateway: Gateway, key: str) -> Completion:
        if (why := await gateway.transact(partial(self._objection, key))) is not None:
            return lambda tx: tool_calls.answer(tx, self.call, why, is_error=True)
        return partial(self._tell, await Opener(gateway, key, self.request).run())

    def _objection(self, approval_id: str, tx: Transaction) -> str | None:
        if not (approval := tx.db.get(Approval, approval_id)):
            return "The request was withdrawn."
        if not (decision := host_commands.decision(approval)).allow:
            return decision.reason or "The request was withdrawn."
        approver = Asker.of_id(approval.decided_by or "")
        if approver.kind is AskerKind.PERSON:
            call = Call.at(tx, self.request.place, Person(id=approval.decided_by or ""))
            if call.role < (needed := _role_of_command(call)):
                return f"Nothing was done: only someone with the {needed!s} role can allow this."
        return None

    def _tell(self, outcome: Outcome, tx: Transaction) -> None:
        outcome.follow(tx, self.request.person)
        tool_calls.answer(tx, self.call, outcome.describe(_ENGLISH))


def on_decided(tx: Transaction, approval: Approval) -> None:
    if row := jobs.get(tx.db, approval.id):
        row.due_at = tx.services.clock.now()
        tx.wake(JOBS)


def _approval_of(call: str) -> str:
    """The host waits under the call's own id, and would take a verdict with that for the answer."""
    return f"pr{call}"
