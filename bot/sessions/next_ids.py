"""The id of each workspace's next session, chosen ahead so that its host can prepare for it.

It is only a hint, so it is not stored. A session with any other id takes the spare checkout too.
"""

from bot.core.transaction import Transaction
from bot.link.messages import WorkspaceSpec
from storage.tables import new_id


class _Reserved(dict[tuple[str, str], str]):
    """By host and by the workspace's path."""


def reserve(tx: Transaction, host: str, spec: WorkspaceSpec) -> str:
    """The next session's id, or an empty string if this workspace gives no checkouts.

    A session on someone else's branch is no pattern for the next, and gets none either.
    """
    if not spec.has_own_checkout or spec.is_foreign:
        return ""
    return tx.services.state(_Reserved).setdefault((host, spec.path), new_id())


def take(tx: Transaction, host: str, spec: WorkspaceSpec) -> str:
    return tx.services.state(_Reserved).pop((host, spec.path), None) or new_id()
