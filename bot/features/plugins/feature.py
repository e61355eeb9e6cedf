"""What plugins add to the gateway. The rest of this folder is imported only if there are any."""

from collections.abc import Iterator
from typing import Literal

from sqlmodel import Session as Db
from sqlmodel import delete, update

from bot.base.roles import Role
from bot.core.commands import Category, Reply, command
from bot.core.feature import Feature
from bot.core.transaction import Transaction
from bot.router.call import Call
from storage import plugin_leftovers


@command("plugins", Category.OPERATION, role=Role.OWNER)
def list_plugins(call: Call, action: Literal["run"] | None = None, job: str = "") -> Reply:
    """List the plugins and what each adds. `run PLUGIN.JOB` runs a scheduled job now."""
    if not call.tx.config.plugins:
        return call.i18n.markdown("plugin.none")
    from bot.features.plugins.manager import Plugins

    return call.tx.services.state(Plugins).answer(call, job if action else None)


def _parts(tx: Transaction) -> Iterator[Feature]:
    """Load the plugin manager if there are plugins, or removed ones left work to settle."""
    if tx.config.plugins or plugin_leftovers.exist(tx.db):
        from bot.features.plugins.manager import Plugins

        yield tx.services.state(Plugins).as_feature()


def _drop_calls(db: Db, now: float) -> None:
    from storage.tables.plugins import PluginCall, PluginRecord

    db.exec(delete(PluginCall))
    db.exec(update(PluginRecord).values(jobs=b"{}"))  # Each is next due from now on.


FEATURE = Feature(commands=(list_plugins,), on_restore=_drop_calls, parts=_parts)
