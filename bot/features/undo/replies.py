"""What people are told of an undo or a redo: what went back, and what did not."""

from collections.abc import Iterator
from typing import Literal

from bot.base.codec import decode
from bot.base.translations import Markdown, Translator, bullets, code
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.undo.card import undo_button
from bot.link import messages as link
from bot.sessions.excerpts import excerpt
from connectors.card import Button, Card
from storage import turns, undos
from storage.tables import Turn

LOOK_BACK = 20


def done(
    tx: Transaction,
    place: Place,
    turn: Turn,
    reverted: link.Reverted,
    talk: Literal["followed", "told"] | None,
    *,
    is_redo: bool,
) -> Card:
    """`talk` says what became of the conversation, if the agent has one."""
    i18n, way = tx.i18n(place), "redo" if is_redo else "undo"
    if reverted.restored.count:
        lines = [i18n.markdown(f"{way}.restored", names=_names(reverted.restored, i18n))]
    else:
        lines = [i18n.markdown("undo.no_files")]
    lines += _left(reverted, i18n)
    lines += [i18n.markdown(f"{way}.{talk}")] if talk else []
    lines += () if is_redo else _beyond_reach(reverted, i18n)
    what = excerpt(turn, i18n, 60)
    parts = [i18n.markdown(f"{way}.done" if what else f"{way}.done_plain", what=what)]
    parts += bullets(lines), i18n.markdown(f"{way}.again")
    buttons = [undo_button(turn.id, i18n, is_redo=not is_redo)]
    buttons += () if is_redo or reverted.restored.count else _earlier(tx, turn, i18n)
    return Card(text="\n\n".join(parts), buttons=tuple(buttons))


def nothing_done(tx: Transaction, place: Place, turn: Turn, reverted: link.Reverted) -> Card:
    i18n, has_files = tx.i18n(place), bool(reverted.left_alone)
    lines = [*_left(reverted, i18n)] if has_files else [i18n.markdown("undo.no_files")]
    lines += _beyond_reach(reverted, i18n)
    text = f"{i18n.markdown('undo.nothing')}\n\n{bullets(lines)}"
    return Card(text=text, buttons=() if has_files else _earlier(tx, turn, i18n))


def _left(reverted: link.Reverted, i18n: Translator) -> Iterator[Markdown]:
    for why, names in reverted.left_alone.items():
        yield i18n.markdown(f"undo.{why}", names=_names(names, i18n))


def _beyond_reach(reverted: link.Reverted, i18n: Translator) -> Iterator[Markdown]:
    for why in ("others", "uncovered", "staged", "commits", "pushes"):
        if (names := getattr(reverted, why)).count:
            yield i18n.markdown(f"undo.{why}", names=_names(names, i18n))
    if reverted.branch:
        yield i18n.markdown("undo.branch", name=code(reverted.branch))
    if reverted.has_moved_head:
        yield i18n.markdown("undo.moved_head")
    if reverted.restored.count and (
        reverted.commits.count or reverted.branch or reverted.has_moved_head
    ):
        yield i18n.markdown("undo.uncommitted")
    if reverted.has_background:
        yield i18n.markdown("undo.background")
    if reverted.may_have_pushed and not reverted.pushes.count:
        yield i18n.markdown("undo.maybe_pushed")
    if reverted.has_run_commands:
        yield i18n.markdown("undo.commands")


def _names(names: link.Names, i18n: Translator) -> Markdown:
    first = Markdown(", ".join(map(code, names.first)))
    more = names.count - len(names.first)
    return i18n.markdown("checkout.and_more", names=first, count=more) if more else first


def _earlier(tx: Transaction, turn: Turn, i18n: Translator) -> tuple[Button, ...]:
    """A button for the latest turn that did change files, which is perhaps what was meant."""
    undone = {row.turn_id for row in undos.of_session(tx.db, turn.session_id) if row.is_undone}
    for other in reversed(turns.last_started(tx.db, turn.session_id, limit=LOOK_BACK)):
        changes = decode(other.result, link.Result).changes if other.result else None
        if changes and changes.count and other.id not in undone:
            return (Button(label=i18n.plain("button.undo_earlier"), action=f"undo:{other.id}"),)
    return ()
