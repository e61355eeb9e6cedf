"""The tools that search a chat's earlier turns. Their jobs import the rest when they first run."""

from typing import Annotated

from msgspec import Meta

from bot.core.feature import Feature
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule, schedule_at
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.features.history_search import access
from bot.link.messages import Failure
from bot.sessions import card, long_answers, tool_calls
from storage import turn_index
from storage.turn_index import Scope


@gateway_tool("search_history", harmless=True)
def search_history(
    use: ToolUse,
    query: Annotated[str, Meta(min_length=1, max_length=500)],
    limit: Annotated[int, Meta(ge=1, le=20)] = 8,
) -> None:
    """Search the requests and answers of earlier turns in this chat and its threads.

    Use it for what was asked, done or decided in other sessions. Give a few distinctive words or
    identifiers, in the language that was used then. There are no operators.
    """
    job = SearchHistory(use.call, access.scope_of(use), query, limit)
    schedule(use.tx, job, card.requester_of(use.tx, use.turn))


@gateway_tool("read_turn", harmless=True)
def read_turn(
    use: ToolUse, turn: Annotated[str, Meta(max_length=100)], page: Annotated[int, Meta(ge=1)] = 1
) -> None:
    """Read the whole request and answer of a turn, given its id from search_history."""
    job = ReadTurn(use.call, access.scope_of(use), turn.strip(), page)
    schedule(use.tx, job, card.requester_of(use.tx, use.turn))


class _Answering(Job, frozen=True):
    call: str
    scope: Scope

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        return tool_calls.fail(tx, self.call, failure)


class SearchHistory(_Answering, frozen=True, tag="search_history"):
    query: str
    limit: int

    async def run(self, gateway: Gateway, key: str) -> Completion:
        from bot.features.history_search import quoting, ranking

        found = await ranking.search(gateway, self.scope, self.query, self.limit)

        def answer(tx: Transaction) -> None:
            tool_calls.answer(tx, self.call, quoting.of_search(tx, self.scope.bot, found))
            IndexHistory(self.scope).go_on(tx, found.unindexed)

        return answer


class IndexHistory(Job, frozen=True, tag="index_history"):
    """Indexes the turns that a search had no time for."""

    scope: Scope

    async def run(self, gateway: Gateway, key: str) -> Completion:
        from bot.features.history_search import indexing

        _, unindexed = await indexing.catch_up(gateway, self.scope)
        return lambda tx: self.go_on(tx, unindexed)

    def go_on(self, tx: Transaction, unindexed: int) -> None:
        if unindexed:
            schedule_at(tx, self, tx.now)


class ReadTurn(_Answering, frozen=True, tag="read_turn"):
    turn: str
    page: int

    async def run(self, gateway: Gateway, key: str) -> Completion:
        from bot.features.history_search import exchanges, quoting

        turn = await gateway.transact(lambda tx: turn_index.turn_in(tx.db, self.scope, self.turn))
        if not turn:
            return lambda tx: tool_calls.attempt(tx, self.call, _refuse_unknown)
        file = await gateway.transact(lambda tx: long_answers.file_of(tx.db, turn))
        whole = await long_answers.read(gateway, file) if file else None
        said = await exchanges.WORKER.run(exchanges.of, turn, gateway.config.mask, whole)
        bot, page = self.scope.bot, self.page
        return lambda tx: tool_calls.answer(tx, self.call, quoting.of_turn(tx, bot, said, page))


def _refuse_unknown() -> None:
    raise Refusal("not_in_history")


FEATURE = Feature(tools=(search_history, read_turn), jobs=(SearchHistory, IndexHistory, ReadTurn))
