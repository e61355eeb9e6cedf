"""Shows an owner what a git source's ref has moved to, and moves the pin when they confirm."""

from dataclasses import replace
from functools import partial

from bot.base.codec import decode
from bot.base.translations import Markdown, Translator, bullets, code
from bot.config.model import Config
from bot.config.skills import GitSource
from bot.core import large_files, posts
from bot.core.delivery.pending_message import Content, File
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.masking_worker import masked
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.skills import changes, fetching, pins
from bot.features.skills.changes import Changes
from bot.features.skills.library import Library
from bot.features.skills.listing import short
from bot.features.skills.selection import prefix_of
from bot.router import late_presses
from bot.router.call import Call
from bot.sessions.diffs import MAX_PATCH_IN_CHAT
from connectors.card import Button, Card, Quote
from connectors.model import Person
from connectors.worker import Worker
from storage import outbox, skill_pins

PATCH_FILE = "skills.patch"
MAX_NAMED = 20
"""The skills of each kind of change, and the problems, that a card names."""

_AUDITED = "decide skills update"
_COMPARER = Worker("skills-diff")


class OfferUpdate(Job, frozen=True, tag="offer_skills_update"):
    place: Place
    source: str

    deadline = 3 * fetching.DEADLINE

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (source := _source(gateway.config, self.source)):
            return partial(self._say, "refusal.late_skills_source")
        library, label = gateway.state(Library), code(source.label)
        try:
            new = await library.fetch(gateway, source)
        except fetching.FetchFailed as error:
            return partial(self._say, "skills.update_failed", source=label, why=code(str(error)))
        if source not in library.readings:  # Its first fetch needs nobody's confirmation.
            await library.store(gateway, "pins", source, new)
        await library.read(gateway, source)
        old = library.readings[source]
        if old.commit == new.commit:
            return partial(self._say, "skills.up_to_date", source=label, commit=short(old.commit))
        found = await _COMPARER.run(changes.between, old, new)
        patch = await masked(gateway.config.mask.data, f"{found.patch}\n".encode())
        await library.store(gateway, "offers", source, new)
        await large_files.write_ahead(gateway, patch)
        return partial(self._offer, key, source, (old.commit, new.commit), found, patch)

    def _say(self, entry: str, tx: Transaction, **values: str) -> None:
        posts.say(tx, self.place, tx.i18n(self.place).markdown(entry, **values))

    def _offer(
        self,
        key: str,
        source: GitSource,
        commits: tuple[str, str],
        found: Changes,
        patch: bytes,
        tx: Transaction,
    ) -> None:
        i18n, limits = tx.i18n(self.place), posts.limits_of(tx, self.place.bot)
        target = ":".join((key, source.id, *commits))
        card = Card(
            text=_summary(i18n, source, commits, found),
            buttons=(
                Button(
                    label=i18n.plain("button.skills_apply"),
                    action=f"skills_update:apply:{target}",
                    style="primary",
                ),
                Button(
                    label=i18n.plain("button.skills_keep"), action=f"skills_update:keep:{target}"
                ),
            ),
        )
        if limits.measure(found.patch[: MAX_PATCH_IN_CHAT + 1]) > MAX_PATCH_IN_CHAT:
            card = replace(card, notes=(i18n.note("skills.patch", name=PATCH_FILE),))
            row = posts.show(tx, self.place, key, card)
            posts.attach(tx, self.place, File(PATCH_FILE, patch), after=row, is_masked=True)
            return
        quote = Quote(title=i18n.plain("skills.diff"), body=found.patch, language="diff")
        posts.show(tx, self.place, key, replace(card, quote=quote if found.patch else None))


def _summary(i18n: Translator, source: GitSource, commits: tuple[str, str], found: Changes) -> str:
    def first(items: list[Markdown]) -> list[Markdown]:
        rest = len(items) - MAX_NAMED
        return items[:MAX_NAMED] + [i18n.markdown("skills.more", count=rest)] * (rest > 0)

    kinds = {"added": found.added, "changed": found.changed, "removed": found.removed}
    lines = [
        i18n.markdown(f"skills.{kind}", names=Markdown(", ".join(first([*map(code, names)]))))
        for kind, names in kinds.items()
        if names
    ] or [i18n.markdown("skills.unchanged")]
    lines += first([problem.markdown(i18n, prefix_of(source)) for problem in found.problems])
    old, new = commits
    lead = i18n.markdown("skills.offer", source=code(source.label), old=short(old), new=short(new))
    return f"{lead}\n\n{bullets(lines)}"


def decide(call: Call, target: str) -> None:
    """Handle a press. It counts only while both commits are those that its card shows."""
    tx, (choice, key, source_id, old, new) = call.tx, [*target.split(":"), *[""] * 4][:5]
    if refusal := late_presses.from_audit(call, _AUDITED, key, "late_skills_decided"):
        raise refusal
    if not (source := _source(tx.config, source_id)):
        raise Refusal("late_skills_source")
    pin, offer = (pins.get(tx, shelf, source.id) for shelf in ("pins", "offers"))
    if choice == "apply":
        if not (pin and offer and (pin.commit, offer.commit) == (old, new)):
            raise Refusal("late_skills_offer")
        pins.put(tx, "pins", source.id, offer)
        skill_pins.remove(tx.db, "offers", source.id)
        tx.then(tx.services.state(Library).is_stale.set)
    tx.audit(call.place, call.sender.id, _AUDITED, f"{key} {choice} {new} of {source.label}")
    who, entry = Person(id=call.sender.id), "applied" if choice == "apply" else "kept"
    note = call.i18n.note(f"skills.{entry}", who=who)
    row = outbox.get(tx.db, key)
    shown = (row and row.content and decode(row.content, Content).card) or Card()
    posts.show(tx, call.place, key, replace(shown, notes=(note,), buttons=()))


def _source(config: Config, source_id: str) -> GitSource | None:
    sources = (it for it in config.skill_sources if isinstance(it, GitSource))
    return next((source for source in sources if source.id == source_id), None)
