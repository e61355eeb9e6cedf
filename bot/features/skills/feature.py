"""What skills add to the gateway."""

from collections.abc import Iterator

from bot.config.skills import GitSource
from bot.core import alerts
from bot.core.feature import Feature
from bot.core.hooks import UNTIL_READY
from bot.core.transaction import Transaction
from bot.features.skills import commands
from bot.sessions import hooks
from storage import jobs, skill_pins
from storage.alerts import still_open

_JOB_TAGS = "refresh_skills", "list_skills", "offer_skills_update"
"""Such a job may be left from before the last source was removed."""


def in_use() -> Feature:
    from bot.features.skills import listing, turns, updates
    from bot.features.skills.library import Library

    return Feature(
        jobs=(turns.RefreshSkills, listing.ListSkills, updates.OfferUpdate),
        listeners=(
            hooks.SKILLS.listen(turns.skills_of),
            hooks.LATEST_SKILLS.listen(turns.read_latest),
            hooks.HOLDS_TURN.listen(turns.hold),
            hooks.TURN_ENDED.listen(turns.forget),
            hooks.ANSWER_EXTRAS.listen(turns.missing_note),
            UNTIL_READY.listen(lambda gateway: gateway.state(Library).until_fetched(gateway)),
        ),
        before_start=lambda gateway: gateway.state(Library).open(gateway),
        tasks=(
            lambda gateway: gateway.state(Library).fetch_new(gateway),
            lambda gateway: gateway.state(Library).watch(gateway),
        ),
    )


def _parts(tx: Transaction) -> Iterator[Feature]:
    if tx.config.skill_sources or any(jobs.any_of(tx.db, tag) for tag in _JOB_TAGS):
        yield in_use()


def _forget_removed(tx: Transaction) -> None:
    labels = {source.label for source in tx.config.skill_sources if isinstance(source, GitSource)}
    for alert in still_open(tx.db):
        if alert.kind == "skills_unavailable" and alert.subject not in labels:
            alerts.end(tx, alert, has_recovered=False)
    if not labels:
        skill_pins.clear(tx.db)


FEATURE = Feature(
    commands=(commands.skills,),
    buttons=(commands.decide_update,),
    on_start=_forget_removed,
    parts=_parts,
)
