"""Ends all flows at a restore: the repository is in no backup, and may be far ahead of them."""

from msgspec import structs
from sqlmodel import Session as Db

from bot.base.codec import decode, encode
from bot.core.jobs import Job
from bot.core.transaction import Transaction
from bot.features.flows import engine
from bot.features.flows.plan import Progress
from storage import flows
from storage.tables.flows import Flow


def stop_all(tx: Transaction) -> None:
    """Stop all flows in the database about to be replaced, which knows what their cards say."""
    _stop(tx, flows.all_open(tx.db))


def outdate_all(db: Db, now: float) -> None:
    """Mark a backup's open flows as outdated: no click counts, and the next start ends them."""
    unfinished = flows.all_open(db)
    for flow in unfinished:
        flow.progress = encode(structs.replace(decode(flow.progress, Progress), is_outdated=True))
    if unfinished:
        db.add(Retire(tuple(flow.id for flow in unfinished)).as_row())


class Retire(Job, frozen=True, tag="flow_retire"):
    """Ends outdated flows, which release their sessions as after Stop."""

    flows: tuple[str, ...]

    def end(self, tx: Transaction) -> None:
        _stop(tx, [flow for flow in flows.all_open(tx.db) if flow.id in self.flows])


def _stop(tx: Transaction, unfinished: list[Flow]) -> None:
    for flow in unfinished:
        with tx.contained(f"Stopping the flow {flow.id}"), engine.moving(tx, flow) as run:
            run.end("stopped", "neutral", run.i18n.markdown("flow.restored"))
