"""The cards that show schedules."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, get_args

from bot.base import time_labels
from bot.base.codec import decode
from bot.base.timing import Timing
from bot.base.translations import Markdown, Translator, bullets, code, one_line
from bot.core.posts import mention
from bot.core.transaction import Transaction
from bot.features.flows import automated_runs
from bot.features.schedules import allowances
from bot.link.messages import Permissions
from bot.sessions import session_config
from connectors.card import Button, Card, Note, Quote, Status
from connectors.model import Person
from storage import schedules
from storage.tables.schedules import Schedule

PAGE = 5
SHORT_ID = 6
MAX_QUOTED = 1000
MAX_OTHER_RULES = 10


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


def key_for(schedule_id: str) -> str:
    """The outbox key of a schedule's first card."""
    return f"schedule-{schedule_id}"


def title(schedule: Schedule) -> str:
    return schedule.name or one_line(schedule.task[:500], 80)


def upcoming(schedule: Schedule, i18n: Translator) -> list[str]:
    return next_runs(timing_of(schedule), schedule.next_at, i18n)


def next_runs(timing: Timing, first: float | None, i18n: Translator) -> list[str]:
    dues = [first, *itertools.islice(timing.after(first), 2)] if first else []
    return [time_labels.moment(timing, due, i18n) for due in dues]


def confirmation(tx: Transaction, schedule: Schedule, i18n: Translator, view_id: str = "") -> Card:
    """When a schedule runs and what it may do. A card from `/schedule show` has a `view_id`."""
    runs = bullets(i18n.markdown("schedule.run", at=moment) for moment in upcoming(schedule, i18n))
    notes = [i18n.note("schedule.fresh" if schedule.is_fresh else "schedule.same")]
    if schedule.is_quiet:
        notes.append(i18n.note("schedule.quiet"))
    if schedule.workflow:
        notes.append(i18n.note("schedule.workflow", name=schedule.workflow))
    if schedule.made_in and schedule.author:
        notes.append(i18n.note("schedule.by_agent", who=Person(id=schedule.author)))
    text = [time_labels.rule(timing_of(schedule), i18n), runs, *_pause(schedule, i18n)]
    undo = replace(button("delete", schedule, i18n), label=i18n.plain("button.undo"))
    buttons = [] if view_id else [undo]
    if run := allowances.next_run(tx, schedule):
        text += _allowance(tx, schedule, run, i18n)
        buttons += (
            Button(
                label=i18n.plain("button.schedule_mode", mode=mode),
                action=f"schedule_mode:{mode}:{schedule.id}:{view_id}",
            )
            for mode in get_args(Permissions)
            if mode != run.mode and mode in run.agent.traits.modes and not schedule.name
        )
    return Card(
        status=Status(label=i18n.plain("schedule.made"), tone="success"),
        text="\n\n".join(filter(None, text)),
        quote=task_quote(schedule.task, i18n),
        notes=tuple(notes),
        buttons=tuple(buttons),
        footer=i18n.plain("schedule.footer", id=schedule.id[:SHORT_ID]),
    )


def _allowance(
    tx: Transaction, schedule: Schedule, run: allowances.NextRun, i18n: Translator
) -> list[Markdown]:
    workspace = session_config.workspace_name(tx.config, run.session)
    lasting = session_config.workspace_rules(tx, workspace, run.session)
    groups = {"permissions.deny": _listed(lasting.deny, i18n)}
    parks = []
    if run.mode in ("ask", "edits"):  # In the other modes, nothing is asked or allowed by a rule.
        shared = [rule for rule in run.session.rules.splitlines() if rule not in run.rules]
        groups = {
            "allowance.rules": _listed(run.rules, i18n, limit=allowances.MAX_RULES),
            "permissions.session": _listed(shared, i18n),
            "permissions.allow": _listed(lasting.allow, i18n),
            **groups,
        }
        time = i18n.duration(tx.config.approvals.park_for)
        parks = [i18n.markdown("allowance.parks", time=time, id=schedule.id[:SHORT_ID])]
    lines = (i18n.markdown(key, rules=rules) for key, rules in groups.items() if rules)
    return [i18n.markdown(f"allowance.{run.mode}"), bullets(lines), *parks]


def _listed(rules: Sequence[str], i18n: Translator, limit: int = MAX_OTHER_RULES) -> Markdown:
    more = [i18n.markdown("allowance.more", count=len(rules) - limit)] if rules[limit:] else []
    return Markdown(", ".join((*map(code, rules[:limit]), *more)))


def _pause(schedule: Schedule, i18n: Translator) -> list[Markdown]:
    if not schedule.paused_for:
        return []
    return [i18n.markdown("schedule.is_paused", reason=i18n.plain(f"paused.{schedule.paused_for}"))]


def deleted(schedule: Schedule, by: str, i18n: Translator) -> Card:
    note = i18n.note("schedule.deleted", who=mention(by), task=title(schedule))
    return Card(notes=(note,))


def opening(schedule: Schedule, i18n: Translator) -> Card:
    """The post that starts the thread of a fresh run."""
    footer = i18n.plain("schedule.footer", id=schedule.name or schedule.id[:SHORT_ID])
    quote = replace(task_quote(schedule.task, i18n), title=i18n.plain("schedule.opening"))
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
    if run := allowances.next_run(tx, schedule):
        traits.append(i18n.markdown("allowance.mode", mode=code(run.mode)))
    lines = [" · ".join(traits), *_pause(schedule, i18n)]
    if run and run.rules:
        lines.append(i18n.markdown("allowance.rules", rules=_listed(run.rules, i18n)))
    if schedule.next_at:
        at = time_labels.moment(timing, schedule.next_at, i18n)
        lines.append(i18n.markdown("schedule.next", at=at))
    if schedule.last_result and schedule.last_at:
        known = i18n.catalogue.get(f"result.{schedule.last_result}")
        result = known or i18n.plain(f"state.{schedule.last_result}")
        at = time_labels.moment(timing, schedule.last_at, i18n)
        lines.append(i18n.markdown("schedule.last", result=result, at=at))
    for turn in schedules.unfinished_runs(tx.db, schedule)[:1]:
        is_parked = turn.state == "parked"
        lines.append(i18n.markdown("allowance.parked" if is_parked else "schedule.is_running"))
    if flow := automated_runs.under_way(tx, schedule.flow_id):
        is_waiting = automated_runs.waits_for_a_person(tx, flow)
        lines.append(i18n.markdown("schedule.is_waiting" if is_waiting else "schedule.is_running"))
    short_id = code(schedule.id[:SHORT_ID])
    head = i18n.markdown("schedule.entry", number=number, task=title(schedule), id=short_id)
    return f"{head}\n\n{bullets(lines)}"


def task_quote(task: str, i18n: Translator) -> Quote:
    body = task if len(task) <= MAX_QUOTED else f"{task[:MAX_QUOTED]}…"
    return Quote(title=i18n.plain("schedule.task"), body=body)
