"""Adding and removing facts, with the rights and the limits of each kind."""

from bot.base.inline_secrets import without_secrets
from bot.base.masking import without_links
from bot.base.roles import Role
from bot.base.secret_forms import STAND_IN
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.memory import reach, wording
from bot.router.call import Call
from storage import facts
from storage.tables.facts import Fact, Scope

MAX_LENGTH = 500
MAX_SHARED = 50
"""For one chat, and for one workspace."""
MAX_PERSONAL = 20


def require_writer(call: Call) -> None:
    """Whoever `command_roles` lets in, only a member's words may reach members' turns."""
    call.require(Role.MEMBER)
    if call.sender.is_bot:  # An incoming webhook posts as one.
        raise Refusal("fact_from_bot")


def checked_text(tx: Transaction, typed: str) -> str:
    """The text as it would be kept. Raises `Refusal`."""
    text = wording.visible(typed) if len(typed) <= 10 * MAX_LENGTH else typed
    if len(text) > MAX_LENGTH:
        raise Refusal("fact_too_long", length=len(text), limit=MAX_LENGTH)
    if not wording.gist(text):
        raise Refusal("fact_empty")
    if STAND_IN in without_secrets(tx.config.mask.text(text)) or without_links(text) != text:
        raise Refusal("fact_has_secret")
    return text


def add(call: Call, scope: Scope, typed: str, *, agent: str | None = None) -> Fact:
    require_writer(call)
    tx, place, workspace = call.tx, call.place, None
    if scope == "workspace":
        _require_owner(call)
        if not (workspace := reach.workspace_of(call)):
            raise Refusal("no_workspace")
    fact = Fact(
        scope=scope,
        bot=place.bot,
        chat=reach.chat_of(tx, place.bot, place.chat),
        workspace=workspace,
        text=checked_text(tx, typed),
        author=call.sender.id,
        agent=agent,
        created_at=tx.now,
    )
    check_room(tx, fact)
    facts.add(tx.db, fact)
    tx.audit(place, call.sender.id, "remember", f"{fact.number} {scope}")
    return fact


def check_room(tx: Transaction, new: Fact) -> None:
    """Raise `Refusal` if a fact is kept already, or if its kind is full."""
    found = facts.of(tx.db, new.bot, new.chat, workspace=new.workspace, person=new.author)
    alike = [it for it in found if it.scope == new.scope or (it.is_personal and new.is_personal)]
    for fact in alike:
        is_for_same = fact.scope == new.scope and (new.scope != "me" or fact.chat == new.chat)
        if is_for_same and wording.gist(fact.text) == wording.gist(new.text):
            raise Refusal("fact_known", number=fact.number)
    if len(alike) >= (limit := MAX_PERSONAL if new.is_personal else MAX_SHARED):
        raise Refusal(f"facts_full_{'me' if new.is_personal else new.scope}", limit=limit)


def remove(call: Call, fact: Fact) -> None:
    """Forget a fact that the caller has been found to know of."""
    if fact.scope == "workspace":
        _require_owner(call)
    call.tx.db.delete(fact)
    call.tx.audit(call.place, call.sender.id, "forget", f"{fact.number} {fact.scope}")


def _require_owner(call: Call) -> None:
    """A workspace's facts also reach the owners' own sessions, which may have no sandbox."""
    if call.role < Role.OWNER:
        raise Refusal("fact_for_owners")
