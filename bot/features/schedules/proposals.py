"""Schedules whose time is in doubt. Each waits on a card until its asker chooses a reading.

A proposal is stored as the job that will expire it. Its id is that job's, and later the schedule's,
so the card that asks becomes the card that confirms.
"""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from bot.base import time_labels
from bot.base.codec import decode, encode
from bot.base.roles import Role
from bot.base.timing import Timing
from bot.base.translations import Markdown, Translator, bullets, code, one_line
from bot.core import jobs, posts
from bot.core.jobs import Job
from bot.core.refusals import Refusal
from bot.core.registry import tag_of
from bot.core.transaction import Transaction
from bot.features.schedules import cards, changes
from bot.features.schedules.drafts import Draft
from bot.router import admission
from bot.router.call import Call, role_for
from connectors.card import Button, Card, Status
from connectors.model import Message
from storage import jobs as stored_jobs
from storage.tables import new_id
from storage.tables.askers import Origin

LIFETIME = 24 * 3600
MAX_SHOWN_TASK = 200


class Option(Struct, frozen=True):
    timing: Timing
    task: str


class Proposal(Job, frozen=True, kw_only=True, tag="schedule_proposal"):
    id: str
    draft: Draft
    options: tuple[Option, ...]
    reason: str
    """The catalogue's entry that says what is in doubt."""
    piece: str
    message: Message | None = None
    """The command, if an agent can be asked to read it."""
    typed: str = ""
    handed_to: str | None = None
    """The turn in which the agent was asked."""

    def end(self, tx: Transaction) -> None:
        if not self.handed_to:
            _close(tx, self, "expired")


def propose(
    call: Call, draft: Draft, options: list[Option], reason: str, piece: str, *, typed: str = ""
) -> None:
    """Ask which option is meant. With `typed`, the card also offers to have the agent read that."""
    for option in options[:1]:
        draft.build(call, option.timing, option.task)  # Refuse now what a click would refuse.
    proposal = Proposal(
        id=new_id(),
        draft=draft,
        options=tuple(options),
        reason=reason,
        piece=piece,
        message=call.message if typed else None,
        typed=typed,
    )
    jobs.schedule(call.tx, proposal, delay=LIFETIME, key=proposal.id)
    _show(call.tx, proposal, _question(call.tx, proposal))


def of_button(call: Call, proposal_id: str) -> Proposal:
    row = stored_jobs.get(call.tx.db, proposal_id)
    if not row or (proposal := decode(row.body, Proposal)).handed_to:
        raise Refusal("proposal_is_closed")
    if proposal.draft.asker.id != call.sender.id:
        raise Refusal("not_your_proposal")
    return proposal


def named(call: Call, short_id: str | None) -> Proposal:
    """The caller's proposal in this chat. It needs no id if it is their only one."""
    here = call.place.bot, call.place.chat, call.sender.id
    found = [
        proposal
        for proposal in _all(call.tx)
        if (proposal.draft.place.bot, proposal.draft.place.chat, proposal.draft.asker.id) == here
        and short_id in (None, proposal.id[: cards.SHORT_ID])
        and not proposal.handed_to
    ]
    if len(found) != 1:
        raise Refusal("which_proposal" if found else "no_proposal")
    return found[0]


def is_handed_to(tx: Transaction, turn: str) -> bool:
    return any(proposal.handed_to == turn for proposal in _all(tx))


def confirm(tx: Transaction, proposal: Proposal, number: int | None) -> Refusal | None:
    """Make the schedule. A refusal that is returned, and not raised, has changed the card."""
    if not proposal.options:
        raise Refusal("nothing_to_confirm")
    if number is None and len(proposal.options) == 1:
        number = 1
    if not (number and number <= len(proposal.options)):
        raise Refusal("which_reading", id=proposal.id[: cards.SHORT_ID])
    option, call = proposal.options[number - 1], proposal.draft.call(tx)
    if option.timing.next_after(tx.now) is None:
        _show(tx, proposal, _question(tx, proposal))
        return Refusal("reading_has_passed")
    call.require(role_for(call, "schedule", Role.MEMBER))
    schedule = proposal.draft.build(call, option.timing, option.task)
    schedule.id = proposal.id
    stored_jobs.remove(tx.db, proposal.id)
    changes.add(call, schedule, asked_at=tx.now)
    return None


def discard(tx: Transaction, proposal: Proposal) -> None:
    stored_jobs.remove(tx.db, proposal.id)
    _close(tx, proposal, "discarded")


def ask_agent(tx: Transaction, proposal: Proposal) -> None:
    """Give the agent the command. Whatever it schedules in that turn is a proposal again."""
    if not (proposal.message and (row := stored_jobs.get(tx.db, proposal.id))):
        raise Refusal("no_agent_to_ask")
    call = Call.of(tx, proposal.draft.place.bot, proposal.message)
    if not can_ask_agent(call):
        raise Refusal("no_agent_to_ask")
    now = time_labels.minute(tx.config.local(tx.now), call.i18n)
    prompt = call.i18n.plain("proposal.prompt", now=now)
    turn = admission.draft(call, f"{prompt}\n\n{proposal.typed}", Origin.MESSAGE)
    admission.submit(call, turn)
    row.body = encode(replace(proposal, handed_to=turn.id))
    _close(tx, proposal, "handed_over")


def can_ask_agent(call: Call) -> bool:
    agent = call.tx.config.agents.get(call.agent)
    return bool(agent and agent.traits.converses and not call.sender.is_bot)


def _all(tx: Transaction) -> Iterator[Proposal]:
    return (decode(row.body, Proposal) for row in stored_jobs.of_kind(tx.db, tag_of(Proposal)))


def _show(tx: Transaction, proposal: Proposal, card: Card) -> None:
    posts.show(tx, proposal.draft.place, cards.key_for(proposal.id), card)


def _close(tx: Transaction, proposal: Proposal, how: str) -> None:
    task = proposal.typed or proposal.options[0].task
    note = tx.i18n(proposal.draft.place).note(f"proposal.{how}", task=one_line(task[:500], 80))
    _show(tx, proposal, Card(notes=(note,)))


def _question(tx: Transaction, proposal: Proposal) -> Card:
    i18n, options = tx.i18n(proposal.draft.place), proposal.options
    short_id, is_choice = proposal.id[: cards.SHORT_ID], len(options) > 1
    has_one_task = len({option.task for option in options}) == 1
    text = [i18n.markdown(proposal.reason, text=code(proposal.piece or "…"))]
    buttons = []
    for number, option in enumerate(options, 1):
        text.append(_described(option, number * is_choice, not has_one_task, tx.now, i18n))
        if option.timing.next_after(tx.now):
            label = i18n.plain(f"button.schedule_{'choose' if is_choice else 'confirm'}", n=number)
            buttons.append(Button(label=label, action=f"schedule_answer:{proposal.id}:{number}"))
    if buttons:
        text.append(i18n.markdown(f"proposal.{'choose' if is_choice else 'confirm'}", id=short_id))
    if proposal.message:
        text.append(i18n.markdown("proposal.ask_agent", id=short_id))
    for answer in ("ask", "discard") if proposal.message else ("discard",):
        label = i18n.plain(f"button.schedule_{answer}")
        buttons.append(Button(label=label, action=f"schedule_answer:{proposal.id}:{answer}"))
    by_agent = i18n.note("proposal.by_agent", who=proposal.draft.asker)
    return Card(
        status=Status(label=i18n.plain("proposal.title"), tone="attention"),
        text="\n\n".join(text),
        quote=cards.task_quote(options[0].task, i18n) if has_one_task else None,
        notes=(by_agent,) if proposal.draft.made_in else (),
        buttons=tuple(buttons),
    )


def _described(
    option: Option, number: int, with_task: bool, now: float, i18n: Translator
) -> Markdown:
    rule = time_labels.rule(option.timing, i18n)
    head = i18n.markdown("proposal.numbered", n=number, rule=rule) if number else rule
    runs = cards.next_runs(option.timing, option.timing.next_after(now), i18n)
    lines = [i18n.markdown("schedule.run", at=at) for at in runs]
    lines = lines or [i18n.markdown("proposal.passed")]
    if with_task:
        lines.append(i18n.markdown("proposal.task", task=one_line(option.task, MAX_SHOWN_TASK)))
    return Markdown(f"{head}\n\n{bullets(lines)}")
