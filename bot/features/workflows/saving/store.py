"""The saved workflows. They are the same for every bot and chat, as those of bot.yaml are."""

from typing import TYPE_CHECKING

from sqlmodel import select

from bot.base.roles import Role
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.router.call import Call

if TYPE_CHECKING:
    from storage.tables.workflows import SavedWorkflow

MAX_SAVED = 100


def every(tx: Transaction) -> list["SavedWorkflow"]:
    from storage.tables.workflows import SavedWorkflow  # Most bots never look.

    return list(tx.db.exec(select(SavedWorkflow).order_by(SavedWorkflow.name)))


def named(tx: Transaction, name: str) -> "SavedWorkflow | None":
    return next((it for it in every(tx) if it.name.casefold() == name.casefold()), None)


def is_declared(tx: Transaction, name: str) -> bool:
    return name.casefold() in map(str.casefold, tx.config.workflows)


def check_name(tx: Transaction, name: str) -> None:
    """Raise `Refusal` unless a workflow could be saved under this name now."""
    if is_declared(tx, name):
        raise Refusal("workflow_is_declared", name=name)
    if len(every(tx)) >= MAX_SAVED and not named(tx, name):
        raise Refusal("too_many_saved_workflows", limit=MAX_SAVED)


def put(call: Call, name: str, text: str) -> None:
    from storage.tables.workflows import SavedWorkflow

    tx, person = call.tx, call.sender.id
    if earlier := named(tx, name):
        tx.db.delete(earlier)
        tx.db.flush()
    tx.db.add(
        SavedWorkflow(name=name, text=text, bot=call.place.bot, saved_by=person, saved_at=tx.now)
    )
    tx.audit(call.place, person, "workflow replaced" if earlier else "workflow saved", name)


def delete(call: Call, name: str) -> None:
    tx = call.tx
    call.require(Role.OWNER)
    if not (saved := named(tx, name)):
        reason = "workflow_is_declared" if is_declared(tx, name) else "workflow_not_saved"
        raise Refusal(reason, name=name[:80])
    tx.db.delete(saved)
    tx.audit(call.place, call.sender.id, "workflow deleted", saved.name)
