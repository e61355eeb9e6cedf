"""`/remember`, `/memory` and `/forget`."""

from typing import Annotated

from bot.base.roles import Role
from bot.base.translations import Markdown
from bot.core.commands import Category, Reply, command
from bot.core.refusals import Refusal
from bot.features.memory import cards, changes, proposals, reach, wording
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call
from bot.sessions import context
from storage import facts
from storage.tables.facts import PERSONAL, Fact, Scope

_LIST = "", "list", "show", "ls", "列表", "查看"
_ALL = "all", "everything", "it", "that", "this", "全部", "所有", "一切"
"""People mean these as no search, though a fact may hold them."""


@command("remember", Category.AGENT, role=Role.MEMBER, logs_arguments=False)
def remember(
    call: Call, text: Annotated[str, Rest("[--me|--everywhere|--workspace] TEXT")]
) -> Reply:
    """Keep a fact for this chat and its threads, or else for yourself or the workspace."""
    scope, text = wording.without_flags(text)
    if message := call.message:
        text = context.with_names(text, message.mentions, call.tx.bots[call.place.bot].names)
    fact = changes.add(call, scope or "chat", text)
    is_private = fact.scope == "me" and message and message.is_direct
    key = f"memory.kept_{'private' if is_private else fact.scope}"
    return call.i18n.markdown(key, number=fact.number, workspace=fact.workspace)


@command("memory", Category.AGENT, role=Role.MEMBER)
def memory(call: Call, text: Annotated[str, Rest("[confirm|dismiss [ID]]")] = "") -> Reply:
    """List the facts that agents are given here, or answer an agent that proposes one."""
    scope, text = wording.without_flags(text)
    verb, _, rest = " ".join(text.lower().split()).partition(" ")
    if verb in proposals.ANSWERS and not scope:
        return proposals.take_typed(call, verb, rest.strip("`"))
    if verb not in _LIST or rest:
        raise BadArguments
    i18n, shown = call.i18n, reach.for_caller(call)
    own = facts.of(call.tx.db, call.place.bot, "", person=call.sender.id)
    listed = _within(scope, shown)
    paragraphs = [*cards.sections(call, listed)]
    paragraphs.append(i18n.markdown("memory.how" if listed else "memory.none"))
    if _numbers(own) - _numbers(shown) and not call.guest:
        paragraphs.append(i18n.markdown("memory.more_in_private"))
    cards.show(call, *paragraphs)
    return None


@command("forget", Category.AGENT, role=Role.MEMBER, logs_arguments=False)
def forget(call: Call, text: Annotated[str, Rest("NUMBER|WORDS")]) -> None:
    """Remove a fact, by its number in `/memory` or by words that only it has."""
    changes.require_writer(call)
    scope, text = wording.without_flags(text)
    i18n, shown = call.i18n, reach.for_caller(call)
    if len(text) > 2 * changes.MAX_LENGTH or wording.gist(text) in ("", *_ALL):
        raise Refusal("fact_unnamed")
    if numbers := wording.numbers_in(text):
        found = [_numbered(call, number, shown) for number in numbers]
    elif not (found := wording.matching(text, _within(scope, shown))):
        raise Refusal("fact_unmatched")
    elif len(found) > 1:
        asking = i18n.markdown("memory.which", count=len(found), number=found[0].number)
        cards.show(call, asking, cards.lines(call, found))
        return
    for fact in found:
        changes.remove(call, fact)
    # The text is shown once more, so that a slip can be put right.
    quoted = [fact for fact in found if fact.number in _numbers(shown)]
    named = Markdown(", ".join(f"#{fact.number}" for fact in found))
    cards.show(call, i18n.markdown("memory.forgotten", numbers=named), cards.lines(call, quoted))


def _numbered(call: Call, number: int, shown: list[Fact]) -> Fact:
    """One's own facts, and for an owner any workspace's, can be named from anywhere."""
    if fact := call.tx.db.get(Fact, number):
        is_own = fact.is_personal and (fact.bot, fact.author) == (call.place.bot, call.sender.id)
        if is_own or number in _numbers(shown) or (fact.workspace and call.role == Role.OWNER):
            return fact
    raise Refusal("no_such_fact", number=number)


def _within(scope: Scope | None, found: list[Fact]) -> list[Fact]:
    scopes = PERSONAL if scope == "me" else (scope,)
    return [fact for fact in found if not scope or fact.scope in scopes]


def _numbers(found: list[Fact]) -> set[int]:
    return {fact.number for fact in found}
