"""What sessions add to the gateway, declared as a feature's additions are."""

from bot.core.feature import Feature
from bot.core.gateway import Gateway
from bot.core.hooks import JOB_GIVEN_UP
from bot.core.transaction import Transaction
from bot.sessions import (
    approvals,
    attachments,
    card,
    checkout_removal,
    diffs,
    digests,
    hooks,
    preparation,
    queue,
    reminders,
    reports,
    tool_calls,
)
from storage import rules


def _recover(tx: Transaction) -> None:
    paths = {name: str(workspace.path) for name, workspace in tx.config.workspaces.items()}
    rules.follow_renames(tx.db, paths)
    reports.wake_host(tx)


async def _run_local_host(gateway: Gateway) -> None:
    await gateway.hosts.local.run(reports.Reports(gateway, gateway.hosts.local.name))


FEATURE = Feature(
    jobs=(
        approvals.Expire,
        attachments.DropFiles,
        card.OpenThread,
        checkout_removal.RemoveCheckout,
        diffs.Diff,
        digests.Digest,
        preparation.FetchTalk,
        preparation.Prepare,
        queue.Inspection,
        reminders.Remind,
        tool_calls.DeferredToolCall,
    ),
    listeners=(JOB_GIVEN_UP.listen(queue.abort), hooks.HOLDS_TURN.listen(preparation.add_talk)),
    tasks=(_run_local_host,),
    on_start=_recover,
)
