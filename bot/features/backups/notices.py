"""Tells each chat what a restore dropped, and the owners what it may have brought back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from sqlmodel import Session as Db
from sqlmodel import col, select

from bot.base.codec import decode
from bot.base.translations import Markdown, Translator, bullets, one_line
from bot.config.model import WEB
from bot.core import access, posts
from bot.core.api_tokens import OPERATOR
from bot.core.delivery.pending_message import Content
from bot.core.jobs import Job
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.sessions import card
from bot.sessions.excerpts import as_typed
from connectors.card import Card, Status
from connectors.model import Address
from storage import sessions, turns
from storage.restore_merge import Carried, Gap
from storage.revocations import Right
from storage.tables import AuditEntry, Inbound, Outbound, Session, Turn

AUDITED_AS = "restore"
MAX_LISTED = 20
"""The most items listed in one message."""
EXCERPT = 80


class Losses(Struct):
    """What one chat lost in a restore. It is stored in a job."""

    later_turns: int = 0
    closed_sessions: int = 0
    messages: int = 0
    turns: list[str] = []
    replies: list[str] = []
    """The first words of each dropped reply."""


def leave(
    db: Db, carried: Carried, now: float, *, cut: Sequence[Turn], unsent: Sequence[Outbound]
) -> None:
    """Store the notices in the restored database, whose first gateway posts them."""
    by_chat = _losses(db, carried, cut, unsent)
    notices: list[Job] = [TellChat(place, losses) for place, losses in by_chat.items()]
    notices += [RedrawCard(turn) for turn in carried.unfinished_turns]
    if carried.gap and carried.gap != "earlier":
        notices.append(TellOwners(carried.gap, tuple(carried.valid)))
    db.add_all(notice.as_row() for notice in notices)
    for line in _report(carried, by_chat.values()):
        db.add(
            AuditEntry(at=now, bot=WEB, chat="", actor=OPERATOR.id, action=AUDITED_AS, detail=line)
        )


def report_since(db: Db, since: float) -> Sequence[str]:
    """What a restore has written in the audit log, whichever process applied it."""
    its = AuditEntry.bot == WEB, AuditEntry.action == AUDITED_AS, AuditEntry.at >= since
    return db.exec(select(AuditEntry.detail).where(*its).order_by(col(AuditEntry.seq))).all()


def _losses(
    db: Db, carried: Carried, cut: Sequence[Turn], unsent: Sequence[Outbound]
) -> dict[Place, Losses]:
    found = defaultdict[Place, Losses](Losses)

    def of(session: Session) -> Losses:
        return found[Place(session.bot, session.chat)]

    for turn in cut:
        of(sessions.of(db, turn)).turns.append(turn.id)
    for name in set(carried.later_turns) - {turn.id for turn in cut}:
        if later := turns.get(db, name):
            of(sessions.of(db, later)).later_turns += 1
    for name in carried.closed_sessions:
        of(db.get_one(Session, name)).closed_sessions += 1
    for seq in carried.dropped_events:
        if (event := db.get_one(Inbound, seq)).kind == "Message":
            found[Place(event.bot, event.chat)].messages += 1
    cards = {card.key_of(turn.id) for turn in cut}
    for row in unsent:
        if row.key not in cards:
            to = decode(row.address, Address)
            found[Place(row.bot, to.chat, None, to.to_person)].replies.append(_opening(row))
    return found


def _opening(row: Outbound) -> str:
    content = decode(row.content, Content)
    if not (shown := content.card):
        return content.file.name if content.file else ""
    notes = (part if isinstance(part, str) else part.handle for n in shown.notes for part in n)
    status = shown.status.label if shown.status else ""
    return one_line(f"{status} {shown.text or ' '.join(notes)}", EXCERPT)


def _report(carried: Carried, losses: Iterable[Losses]) -> list[str]:
    """The lines of the restore's report for the audit log, from which the command prints it."""
    i18n, told = Translator("en"), list(losses)
    lines = [i18n.plain(f"restore.gap_{carried.gap}" if carried.gap else "restore.carried")]
    lists = {"kept_away": carried.revoked, "limit_kept": carried.limits, "came_back": carried.valid}
    for key, rights in lists.items():
        lines += [i18n.plain(f"restore.{key}", what=_named(i18n, right)) for right in rights]
    if carried.gap:
        lines.append(i18n.plain("restore.check"))
    if told:
        cut, unsent = sum(len(one.turns) for one in told), sum(len(one.replies) for one in told)
        lines.append(i18n.plain("restore.told", chats=len(told), turns=cut, replies=unsent))
    return lines


def _named(i18n: Translator, right: Right) -> str:
    where = f" · {right.bot}" if right.bot else ""
    return one_line(f"{i18n.plain(f'restore.kind_{right.kind}')} {right.name}{where}")


def _listed(i18n: Translator, lines: Sequence[Markdown]) -> Markdown:
    rest = len(lines) - MAX_LISTED
    more = [i18n.markdown("restore.more", count=rest)] if rest > 0 else []
    return bullets([*lines[:MAX_LISTED], *more])


def _post(tx: Transaction, place: Place, paragraphs: Iterable[str]) -> None:
    status = Status(label=tx.i18n(place).plain("restore.title"), tone="neutral")
    posts.say(tx, place, Card(status=status, text="\n\n".join(filter(None, paragraphs))))


class TellChat(Job, frozen=True, tag="restore_tell_chat"):
    place: Place
    losses: Losses

    def end(self, tx: Transaction) -> None:
        i18n, losses = tx.i18n(self.place), self.losses
        counts = {"later_turns": losses.later_turns, "closed_sessions": losses.closed_sessions}
        cut = filter(None, (turns.get(tx.db, turn) for turn in losses.turns))
        dropped = [
            *(_describe(tx, i18n, turn) for turn in cut),
            *(i18n.markdown("restore.reply", text=text) for text in losses.replies),
        ]
        if losses.messages:
            dropped.append(i18n.markdown("restore.messages", count=losses.messages))
        paragraphs = (
            i18n.markdown("restore.chat"),
            bullets(i18n.markdown(f"restore.{k}", count=n) for k, n in counts.items() if n),
            i18n.markdown("restore.dropped") if dropped else "",
            _listed(i18n, dropped),
        )
        _post(tx, self.place, paragraphs)


def _describe(tx: Transaction, i18n: Translator, turn: Turn) -> Markdown:
    """Describe a dropped turn. Its prompt is quoted only if someone wrote it in the chat."""
    time = f"{tx.config.local(turn.created_at):%Y-%m-%d %H:%M}"
    if turn.message:
        text = one_line(tx.config.mask.text(as_typed(turn.prompt, turn.origin, i18n)), EXCERPT)
        return i18n.markdown("restore.turn", time=time, text=text)
    return i18n.markdown("restore.unasked_turn", time=time, origin=turn.origin.value)


class RedrawCard(Job, frozen=True, tag="restore_redraw_card"):
    turn: str

    def end(self, tx: Transaction) -> None:
        if turn := turns.get(tx.db, self.turn):
            card.draw(tx, turn)


class TellOwners(Job, frozen=True, tag="restore_tell_owners"):
    gap: Gap
    rights: tuple[Right, ...]

    def end(self, tx: Transaction) -> None:
        """Tell each owner, leaving out the people of other bots."""
        for bot in tx.bots:
            theirs = [right for right in self.rights if bot == WEB or right.bot in (None, bot)]
            for owner in access.owners(tx, bot):
                i18n = tx.i18n(place := Place(bot, owner, to_person=True))
                lines = [i18n.markdown("restore.came_back", what=_named(i18n, r)) for r in theirs]
                reason, check = (
                    i18n.markdown(f"restore.{k}") for k in (f"gap_{self.gap}", "check")
                )
                _post(tx, place, (reason, _listed(i18n, lines), check))
