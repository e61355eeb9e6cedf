"""Shows a diff in a chat: on a card if it is short, or else as a file."""

from bot.base.translations import one_line
from bot.core import large_files, posts
from bot.core.delivery.pending_message import File
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.masking_worker import masked
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions.failures import say_failure
from connectors.card import Card, Quote
from connectors.markdown import fenced

DEADLINE = 150.0
MAX_PATCH_IN_CHAT = 3000


class Diff(Job, frozen=True, tag="diff"):
    place: Place
    host: str
    request: link.ShowChanges | link.OnRepository
    """A session's changes, or the action `Compare`."""

    async def run(self, gateway: Gateway, key: str) -> Completion:
        try:
            changes = await gateway.hosts[self.host].request(
                key, self.request, link.Changes, DEADLINE
            )
        except link.Failed as error:
            return say_failure(self.place, error.failure)
        return await show(gateway, self.place, key, changes)


async def show(gateway: Gateway, place: Place, key: str, changes: link.Changes) -> Completion:
    """Mask and store a patch, for a job whose completion then posts it."""
    patch = await masked(gateway.config.mask.data, f"{changes.patch}\n".encode())
    await large_files.write_ahead(gateway, patch)
    return lambda tx: _post(tx, place, key, changes, File("changes.patch", patch))


def _post(tx: Transaction, place: Place, key: str, changes: link.Changes, file: File) -> None:
    i18n, limits = tx.i18n(place), posts.limits_of(tx, place.bot)
    if not changes.patch:
        posts.say(tx, place, i18n.markdown("repo.no_changes"))
    elif limits.measure(changes.patch[: MAX_PATCH_IN_CHAT + 1]) <= MAX_PATCH_IN_CHAT:
        title = one_line(changes.summary.rpartition("\n")[2])
        posts.say(tx, place, Card(quote=Quote(title=title, body=changes.patch, language="diff")))
    else:
        note = i18n.note("repo.patch_cut" if changes.is_cut else "repo.patch", name=file.name)
        row = posts.show(tx, place, key, Card(text=fenced(changes.summary), notes=(note,)))
        posts.attach(tx, place, file, after=row, is_masked=True)
