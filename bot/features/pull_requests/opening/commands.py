"""`/pr`, the button of a finished card, and that of a review."""

import re
from functools import partial
from typing import Annotated

from bot.base import retries
from bot.base.roles import Role
from bot.base.translations import one_line
from bot.core import posts
from bot.core.commands import Category, Needs, Reach, button, command
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.flows.hooks import Proposing
from bot.features.pull_requests.opening.description import MAX_TITLE
from bot.features.pull_requests.opening.opener import Opener, Postponed
from bot.features.pull_requests.opening.request import Outcome, Request
from bot.link import messages as link
from bot.link.peer import HostAway
from bot.link.repository import Proposed
from bot.router import pressed_turns
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call, role_for
from bot.sessions import lifecycle
from bot.sessions.failures import say_failure
from storage import jobs, turns
from storage.tables import Session

KEEP_TRYING = 3600.0

# A phone turns two hyphens into a dash, and a Chinese keyboard doubles that.
_OPTION = re.compile(r"(?:--|[—–－]{1,2}-?) ?(draft|ready)(?![a-z\d-])", re.IGNORECASE)


@command(
    "pr", Category.CHANGES, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.MEMBER, acts=True
)
def pull_request(
    call: Call, text: Annotated[str, Rest("[--draft | --ready] [TITLE]")] = ""
) -> None:
    """Commit and push this session's work, and open its pull request or update it."""
    _start(call, call.session, *parse(text))


@button("commit_pr", role=Role.GUEST)
def pull_request_this(call: Call, turn_id: str) -> None:
    call.require(role_for(call, pull_request.name, pull_request.role))
    _, session = pressed_turns.in_open_session(call, turn_id)
    _start(call, session, "", None)
    call.tx.audit(call.place, call.sender.id, "pull request", turn_id)


def parse(text: str) -> tuple[str, bool | None]:
    """The title, and whether a draft is wanted. The option may also come last."""
    chosen, text = set(), text.strip()
    while found := _OPTION.match(text):
        chosen.add(found[1].lower())
        text = text[found.end() :].strip()
    before, _, last = text.rpartition(" ")
    if found := _OPTION.fullmatch(last):
        chosen.add(found[1].lower())
        text = before.strip()
    if len(chosen) > 1:
        raise BadArguments
    if quoted := re.fullmatch(r'["“「]([^"“”「」]*)["”」]', text):
        text = quoted[1]
    return one_line(text, MAX_TITLE), "draft" in chosen if chosen else None


def _start(call: Call, session: Session, title: str, is_draft: bool | None) -> None:
    if not (spec := lifecycle.checkout_of(session)):
        raise Refusal("no_workspace")
    if not spec.is_private:
        raise Refusal("no_branch")
    if turns.unfinished(call.tx.db, session.id):
        raise Refusal("turn_under_way")
    job = OpenPullRequest(call.place, session.id, title, is_draft, call.sender.id)
    schedule(call.tx, job, call.requester)


class OpenPullRequest(Job, frozen=True, tag="pull_request"):
    place: Place
    session: str
    title: str
    is_draft: bool | None = None
    person: str = ""
    """Empty in a job that an earlier release has stored."""

    deadline = None  # Each step has its own.

    async def run(self, gateway: Gateway, key: str) -> Completion:
        request = Request(
            place=self.place,
            session=self.session,
            # Not waiting here keeps it ahead of the turns that it held before a restart.
            person=self.person or await gateway.transact(partial(_requester_of, key)),
            title=self.title,
            is_draft=self.is_draft,
        )
        opener = Opener(gateway, key, request)
        try:
            async for attempt in retries.up_to(KEEP_TRYING, Postponed):
                with attempt:
                    outcome = await self._attempt(opener)
        except Refusal as refusal:
            return partial(self._refuse, refusal, "opening.gave_up", None)
        except HostAway:
            raise
        except link.Failed as error:
            return say_failure(self.place, error.failure)
        return partial(self._show, request, outcome)

    async def _attempt(self, opener: Opener) -> Outcome:
        try:
            return await opener.run()
        except Postponed as cause:
            once = f"postponed {opener.key}"
            await opener.gateway.transact(partial(self._refuse, cause, "opening.retrying", once))
            raise

    def _refuse(self, refusal: Refusal, sequel: str, once: str | None, tx: Transaction) -> None:
        i18n = tx.i18n(self.place)
        said: str = i18n.markdown(f"refusal.{refusal.reason}", **refusal.values)
        if isinstance(refusal, Postponed):
            said += "\n\n" + i18n.markdown(sequel, time=i18n.duration(KEEP_TRYING))
        posts.say(tx, self.place, said, once=once)

    def _show(self, request: Request, outcome: Outcome, tx: Transaction) -> None:
        outcome.follow(tx, request.person)
        if outcome.kind != "opened":  # The card says that.
            posts.say(tx, self.place, outcome.describe(tx.i18n(self.place)))


def _requester_of(key: str, tx: Transaction) -> str:
    row = jobs.get(tx.db, key)
    return (row and row.person) or ""


async def propose(gateway: Gateway, key: str, asked: Proposing) -> Proposed:
    """Open the pull request of a flow's commit. The flow's card shows what goes wrong."""
    request = Request(
        place=asked.place, session=asked.session, person=asked.person, reviewed=asked.action
    )
    outcome = await Opener(gateway, key, request).run()
    await gateway.transact(lambda tx: outcome.follow(tx, asked.person))
    return Proposed(outcome.url, outcome.branch)
