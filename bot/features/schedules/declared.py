"""Makes the table agree with the `schedules` section of bot.yaml."""

from typing import Any

from bot.base.codec import encode
from bot.config.schedules import DeclaredSchedule
from bot.config.zones import default_zone
from bot.core.transaction import Transaction
from bot.features.schedules import changes, workflow_tasks
from storage import schedules
from storage.tables.schedules import Schedule


def apply(tx: Transaction) -> None:
    stored = {schedule.name: schedule for schedule in schedules.declared(tx.db)}
    for name, section in tx.config.schedules.items():
        known = stored.pop(name, None)
        with tx.contained(f"Declaring the schedule {name}"):
            _declare(tx, name, section, known)
    for gone in stored.values():
        with tx.contained(f"Removing the schedule {gone.name}"):
            changes.delete(tx, gone, by="")


def _declare(tx: Transaction, name: str, section: DeclaredSchedule, known: Schedule | None) -> None:
    """Store a schedule. The same time keeps its due run; any change lifts an automatic pause."""
    zone = section.timezone.key if section.timezone else default_zone(tx.config)
    workflow, inputs = tx.config.workflows.get(section.workflow or ""), section.inputs or {}
    values: dict[str, Any] = {
        "declared_when": f"{zone} {section.when}",
        "bot": section.bot or tx.config.usual_bot,
        "chat": section.chat,
        "author": section.author,
        "task": section.task or workflow_tasks.task_for(section.workflow or "", inputs),
        "workflow": section.workflow,
        "inputs": encode(inputs) if workflow else None,
        "grace": section.grace,
        "is_quiet": section.quiet,
        "is_fresh": section.session == "fresh",
        "permissions": section.mode or section.permissions,
        "agent": section.agent or (workflow and workflow.agent),
        "workspace": section.workspace or (workflow and workflow.workspace),
    }
    changed = {key for key in values if not known or getattr(known, key) != values[key]}
    schedule = known or Schedule(name=name, timing=b"", created_at=tx.now, **values)
    schedule.sqlmodel_update(values)
    if "declared_when" in changed:
        from bot.base.time_phrases import read_alone  # Only a new time needs reading.

        timing = read_alone(section.when, now=tx.now, zone=zone, is_lasting=True)
        schedule.timing = encode(timing)
        changes.set_due(tx, schedule, None if schedule.paused_for else timing.next_after(tx.now))
    elif "grace" in changed:
        changes.set_due(tx, schedule, schedule.next_at)
    tx.db.add(schedule)
    if changed and schedule.paused_for != changes.BY_A_PERSON:
        schedule.failures = 0
        changes.resume(tx, schedule, by="")
