"""The cards that show schedules."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from bot.base import time_labels
from bot.base.codec import decode
from bot.base.timing import Timing
from bot.base.translations import Translator, bullets, code, one_line
from bot.core.posts import mention
from bot.core.transaction import Transaction
from connectors.card import Button, Card, Note, Quote, Status
from connectors.model import Person
from storage import schedules
from storage.tables.schedules import Schedule

PAGE = 5
SHORT_ID = 6
MAX_QUOTED = 1000


@dataclass(frozen=True, slots=True)
class ListView:
    """One card of `/schedule list`. Its buttons carry this, so that a click can draw it again."""

    id: str
    page: int = 0
    is_of_all_chats: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        view_id, page, is_of_all_chats = text.split(".")
        return cls(view_id, int(page), is_of_all_chats == "1")

    def __str__(self) -> str:
        return f"{self.id}.{self.page}.{self.is_of_all_chats:d}"

    @property
    def key(self) -> str:
        return f"schedules-{self.id}"


def timing_of(schedule: Schedule) -> Timing:
    return decode(schedule.timing, Timing)


def key_of(schedule: Schedule) -> str:
    """The outbox key of a schedule's confirmation card."""
    return f"schedule-{schedule.id}"


def title(schedule: Schedule) -> str:
    return schedule.name or one_line(schedule.task[:500], 80)


def upcoming(schedule: Schedule, i18n: Translator) -> list[str]:
    timing, first = timing_of(schedule), schedule.next_at
    dues = [first, *itertools.islice(timing.after(first), 2)] if first else []
    return [time_labels.moment(timing, due, i18n) for due in dues]


def confirmation(schedule: Schedule, i18n: Translator) -> Card:
    runs = bullets(i18n.markdown("schedule.run", at=moment) for moment in upcoming(schedule, i18n))
    notes = [i18n.note("schedule.fresh" if schedule.is_fresh else "schedule.same")]
    if schedule.is_quiet:
        notes.append(i18n.note("schedule.quiet"))
    if schedule.made_in and schedule.author:
        notes.append(i18n.note("schedule.by_agent", who=Person(id=schedule.author)))
    return Card(
        status=Status(label=i18n.plain("schedule.made"), tone="success"),
        text=f"{time_labels.rule(timing_of(schedule), i18n)}\n\n{runs}",
        quote=_task(schedule, i18n),
        notes=tuple(notes),
        buttons=(replace(button("delete", schedule, i18n), label=i18n.plain("button.undo")),),
        footer=i18n.plain("schedule.footer", id=schedule.id[:SHORT_ID]),
    )


def deleted(schedule: Schedule, by: str, i18n: Translator) -> Card:
    note = i18n.note("schedule.deleted", who=mention(by), task=title(schedule))
    return Card(notes=(note,))


def opening(schedule: Schedule, i18n: Translator) -> Card:
    """The post that starts the thread of a fresh run."""
    footer = i18n.plain("schedule.footer", id=schedule.name or schedule.id[:SHORT_ID])
    quote = replace(_task(schedule, i18n), title=i18n.plain("schedule.opening"))
    return Card(quote=quote, footer=one_line(footer))


def notice(schedule: Schedule, note: Note, i18n: Translator, verb: str) -> Card:
    """A card that tells of a problem, with the button that fixes it."""
    who = (Person(id=schedule.author), " ") if schedule.author else ()
    return Card(notes=((*who, *note),), buttons=(button(verb, schedule, i18n),))


def button(verb: str, schedule: Schedule, i18n: Translator, view: ListView | None = None) -> Button:
    action = f"schedule:{verb}:{schedule.id}:{view or ''}"
    return Button(label=i18n.plain(f"button.schedule_{verb}"), action=action)


def listing(tx: Transaction, found: Sequence[Schedule], view: ListView, i18n: Translator) -> Card:
    if not found:
        return Card(text=i18n.markdown("schedule.none"))
    pages = (len(found) - 1) // PAGE + 1
    view = replace(view, page=min(view.page, pages - 1))
    entries: list[str] = []
    buttons: list[Button] = []
    for number, schedule in list(enumerate(found, 1))[view.page * PAGE :][:PAGE]:
        entries.append(_entry(tx, schedule, number, i18n))
        verbs = ["resume"] if schedule.paused_for else ["pause"] if schedule.next_at else []
        for verb in (*verbs, "run", *([] if schedule.name else ["delete"])):
            plain = button(verb, schedule, i18n, view)
            label = f"{plain.label} {number}" if len(found) > 1 else plain.label
            buttons.append(replace(plain, label=label))
    if pages > 1:
        following = replace(view, page=(view.page + 1) % pages)
        buttons.append(Button(label=i18n.plain("button.more"), action=f"schedule:::{following}"))
    footer = i18n.plain("schedule.page", page=view.page + 1, pages=pages) if pages > 1 else ""
    return Card(text="\n\n".join(entries), buttons=tuple(buttons), footer=footer)


def _entry(tx: Transaction, schedule: Schedule, number: int, i18n: Translator) -> str:
    timing = timing_of(schedule)
    traits = [time_labels.rule(timing, i18n)]
    traits += [i18n.markdown("schedule.is_quiet")] if schedule.is_quiet else []
    traits += [i18n.markdown("schedule.is_declared")] if schedule.name else []
    if schedule.author:
        traits.append(i18n.markdown("schedule.by", who=tx.name_of(schedule.bot, schedule.author)))
    lines = [" · ".join(traits)]
    if schedule.paused_for:
        reason = i18n.plain(f"paused.{schedule.paused_for}")
        lines.append(i18n.markdown("schedule.is_paused", reason=reason))
    elif schedule.next_at:
        at = time_labels.moment(timing, schedule.next_at, i18n)
        lines.append(i18n.markdown("schedule.next", at=at))
    if schedule.last_result and schedule.last_at:
        known = i18n.catalogue.get(f"result.{schedule.last_result}")
        result = known or i18n.plain(f"state.{schedule.last_result}")
        at = time_labels.moment(timing, schedule.last_at, i18n)
        lines.append(i18n.markdown("schedule.last", result=result, at=at))
    if schedules.unfinished_runs(tx.db, schedule):
        lines.append(i18n.markdown("schedule.is_running"))
    short_id = code(schedule.id[:SHORT_ID])
    head = i18n.markdown("schedule.entry", number=number, task=title(schedule), id=short_id)
    return f"{head}\n\n{bullets(lines)}"


def _task(schedule: Schedule, i18n: Translator) -> Quote:
    task = schedule.task
    body = task if len(task) <= MAX_QUOTED else f"{task[:MAX_QUOTED]}…"
    return Quote(title=i18n.plain("schedule.task"), body=body)
