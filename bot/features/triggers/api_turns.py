"""Starts the turn that a caller of the API asks for, within their scope."""

from collections.abc import Collection

from msgspec.json import encode

from bot.base.roles import Role
from bot.config.model import WEB
from bot.core import api_tokens, posts
from bot.core.api_tokens import Caller, Scope
from bot.core.delivery.split import beginning
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.triggers import launch, payloads
from bot.features.triggers.api_types import MAX_KILOBYTES, NewTurn
from bot.router.automated_turns import AutomatedTurn
from bot.sessions.session_config import strictest
from connectors.card import Card, Quote
from connectors.http import Rejection
from storage import turns
from storage.tables import Session, Turn, new_id
from storage.tables.askers import Origin
from storage.tables.triggers import ApiToken, TriggerReceipt

USUAL_CHAT = "api"
"""The web chat's conversation for the turns that name no chat."""
MAX_QUOTED = 1000


def start(tx: Transaction, caller: Caller, new: NewTurn, key: str | None) -> Turn:
    """Start a turn, and commit its idempotency key with it. Any error undoes both."""
    asked = api_tokens.digest(encode(new, order="sorted").decode())
    if key and (earlier := tx.db.get(TriggerReceipt, (caller.asker.id, api_tokens.digest(key)))):
        if earlier.digest != asked:
            raise Rejection(409, "this idempotency key belongs to another request; use a new one")
        return find(tx, caller, earlier.turn_id)
    place, is_new = _destination(tx, caller.scope, new)
    automated = _automated_turn(tx, caller, new, place, is_new=is_new)
    name, agent = launch.agent_for(tx, place, automated)
    if new.data is not None and agent and not agent.traits.converses:
        raise Rejection(400, f"the agent {name} is a command, which takes a text and no data")
    turn = launch.start(tx, place, automated)
    _check_session(tx.db.get_one(Session, turn.session_id), caller.scope, new)
    if key:
        tx.db.add(
            TriggerReceipt(
                asker=caller.asker.id, key=api_tokens.digest(key), digest=asked, turn_id=turn.id
            )
        )
    if caller.token and (token := tx.db.get(ApiToken, caller.token)):
        token.used_at = tx.now
    return turn


def find(tx: Transaction, caller: Caller, turn_id: str) -> Turn:
    turn = turns.get(tx.db, turn_id)
    if not (turn and turn.asker == caller.asker.id and turn.source):
        raise Rejection(404, "this token has started no turn with that id")
    return turn


def _destination(tx: Transaction, scope: Scope, new: NewTurn) -> tuple[Place, bool]:
    """Where the turn goes, and whether it gets a session of its own there."""
    if new.session and new.thread:
        raise Rejection(400, "give `session` or `thread`, not both")
    if new.session in (None, "new", "chat"):
        place = _named_place(tx, scope, new)
    elif session := tx.db.get(Session, new.session):
        place = Place.of(session)
    else:
        raise Rejection(400, "`session` is new, chat, or the session of an earlier turn")
    _allow("bot", place.bot, [scope.bot] if scope.bot else ())
    _allow("chat", place.chat, scope.chats)
    if new.bot not in (None, place.bot) or new.chat not in (None, place.chat):
        raise Rejection(409, "that session is in another chat")
    return place, new.session in (None, "new") and not new.thread


def _named_place(tx: Transaction, scope: Scope, new: NewTurn) -> Place:
    bot, bots = new.bot or scope.bot, tx.bots
    chat = new.chat or (scope.chats[0] if len(scope.chats) == 1 else None)
    if not chat:
        if scope.chats or bot not in (None, WEB) or WEB not in bots:
            raise Rejection(400, "say in which `chat` the turn runs")
        bot, chat = WEB, USUAL_CHAT
    if not (bot := bot or tx.config.usual_bot):
        raise Rejection(400, f"name one of these as `bot`: {', '.join(bots)}")
    if new.thread and not posts.limits_of(tx, bot).has_threads:
        raise Rejection(400, f"the bot {bot} has no threads; use `session`")
    return Place(bot, chat, new.thread)


def _automated_turn(
    tx: Transaction, caller: Caller, new: NewTurn, place: Place, *, is_new: bool
) -> AutomatedTurn:
    scope, context = caller.scope, ""
    if not new.text.strip():
        raise Rejection(400, "`text` is empty")
    if new.data is not None:
        data = new.data.encode() if isinstance(new.data, str) else encode(new.data)
        if len(data) > MAX_KILOBYTES * 1024:
            raise Rejection(413, f"`data` is over the limit of {MAX_KILOBYTES} KB")
        context = payloads.as_untrusted("what came with the request", new.data)
    session = tx.db.get(Session, new.session) if new.session else None
    modes = [mode for mode in (new.permissions, scope.permissions) if mode]
    return AutomatedTurn(
        origin=Origin.API,
        source=f"{Origin.API}:{new_id()}",
        asker=caller.asker,
        role=Role[scope.role.upper()],
        prompt=new.text,
        context=context,
        permissions=strictest(*modes) if modes else None,
        opening=_opening(tx, place, caller, new.text) if is_new else None,
        agent=(session and session.seat) or new.agent or next(iter(scope.agents), None),
        workspace=new.workspace or next(iter(scope.workspaces), None),
    )


def _opening(tx: Transaction, place: Place, caller: Caller, text: str) -> Card:
    i18n, text = tx.i18n(place), tx.config.mask.text(text)
    shown = beginning(text, posts.limits_of(tx, place.bot), MAX_QUOTED)
    note = i18n.note("trigger.token" if caller.token else "trigger.local", name=caller.token)
    body = shown if shown == text else f"{shown}…"
    return Card(quote=Quote(title=i18n.plain("group.request"), body=body), notes=(note,))


def _check_session(session: Session, scope: Scope, new: NewTurn) -> None:
    """Check the scope against the session that the turn really joined, which may be old."""
    _allow("agent", session.agent, scope.agents)
    _allow("workspace", session.workspace or "", scope.workspaces)
    if new.agent not in (None, session.agent) or new.workspace not in (None, session.workspace):
        raise Rejection(409, f"the session there has {session.agent} in {session.workspace}")


def _allow(kind: str, name: str, allowed: Collection[str]) -> None:
    if allowed and name not in allowed:
        raise Rejection(403, f"this token may only use the {kind} {' or '.join(allowed)}")
