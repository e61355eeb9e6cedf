"""Plugins' part in a turn: before it, in its requests and its tool calls, and after it."""

from typing import Any

from msgspec.structs import replace

from bot.base.codec import decode
from bot.base.roles import Role
from bot.base.translations import Translator
from bot.core import posts
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse
from bot.core.transaction import Transaction
from bot.features.plugins import calls, requests, values, wire
from bot.features.plugins.process import PluginError
from bot.link import messages as link
from bot.sessions import approvals, card, queue, session_config, steerers, tool_calls
from connectors.model import Person
from storage import sessions, turns
from storage.tables import Turn
from storage.tables.askers import Asker, AskerKind
from storage.tables.plugins import PluginCall

MAX_ANSWER = 200_000
"""Characters of a turn's answer that a plugin is shown."""


def _public(tx: Transaction, turn: Turn) -> values.Turn:
    session = sessions.of(tx.db, turn)
    return values.Turn(
        id=turn.id,
        session=session.id,
        place=requests.public(card.place_of(session, turn)),
        person=requests.named(tx, session.bot, Person(id=turn.asker)),
        role=steerers.least_role(tx, turn),
        origin=turn.origin,
        agent=session.agent,
        workspace=session.workspace or "",
        permissions=turn.mode or session_config.mode_for(tx, turn),
        prompt=turn.prompt,
        state=turn.state,
        answer=decode(turn.result, link.Result).text[:MAX_ANSWER] if turn.result else "",
        tokens=turn.tokens,
        cost=turn.cost,
    )


def _in_state(tx: Transaction, turn_id: str, *states: str) -> Turn | None:
    turn = turns.get(tx.db, turn_id)
    return turn if turn and turn.state in states and not turn.stopped_by else None


def _still_listed(tx: Transaction, plugins: tuple[str, ...]) -> tuple[str, ...]:
    """Leave out the plugins that have since left bot.yaml, whose calls nobody would make."""
    return tuple(plugin for plugin in plugins if plugin in tx.config.plugins)


class BeforeTurn(calls.Continuation, frozen=True, tag="before_turn"):
    """Runs each plugin's `before_turn` hook in order, while the turn is `preparing`."""

    turn: str
    later: tuple[str, ...]

    def go_on(self, tx: Transaction, turn: Turn) -> None:
        if later := _still_listed(tx, self.later):
            subject, continuation = (
                wire.Subject(turn=_public(tx, turn)),
                replace(self, later=later[1:]),
            )
            calls.add(tx, later[0], "before_turn", "before_turn", subject, continuation)
        elif turns.move(tx.db, turn, "queued"):
            queue.wait_or_start(tx, turn)

    def is_wanted(self, tx: Transaction) -> bool:
        return bool(_in_state(tx, self.turn, "preparing"))

    def done(self, tx: Transaction, call: PluginCall, outcome: wire.Outcome) -> None:
        if not (turn := _in_state(tx, self.turn, "preparing")):
            return
        if outcome.state == "refused":
            why = f"{call.plugin}: {outcome.text}" if outcome.text else call.plugin
            queue.fail(tx, turn, link.Failure(kind="plugin_refused", subject=why))
            return
        turn.context += f"\n\n{outcome.text}" if outcome.text else ""
        self.go_on(tx, turn)

    def failed(self, tx: Transaction, call: PluginCall, error: PluginError) -> None:
        if not (turn := _in_state(tx, self.turn, "preparing")):
            return
        if not turn.is_quiet:
            place = card.place_of(sessions.of(tx.db, turn), turn)
            said = tx.i18n(place).markdown("plugin.skipped", plugin=call.plugin)
            posts.say(tx, place, said, once=f"{place} {said} {tx.now // 3600}")
        self.go_on(tx, turn)


def after_turn(tx: Transaction, plugin: str, turn: Turn) -> None:
    place = card.place_of(sessions.of(tx.db, turn), turn)
    subject = wire.Subject(turn=_public(tx, turn))
    calls.add(tx, plugin, "after_turn", "after_turn", subject, requests.UnaskedReply(place))


class PolicyCheck(calls.Continuation, frozen=True, tag="policy_check"):
    """Asks each plugin's policy about a request in order. The strictest verdict counts."""

    turn: str
    asked: link.Asked
    later: tuple[str, ...]
    allowed_by: str = ""
    must_ask: bool = False

    def go_on(self, tx: Transaction, turn: Turn) -> None:
        facts = self.asked.facts
        assert facts
        if later := _still_listed(tx, self.later):
            request = values.Request(
                turn=_public(tx, turn),
                kind=facts.kind,
                subjects=facts.subjects,
                body=self.asked.body,
                is_allowed=facts.is_allowed,
            )
            continuation = replace(self, later=later[1:])
            calls.add(tx, later[0], "policy", "policy", wire.Subject(request=request), continuation)
        elif self.allowed_by and facts.rules_apply and not (self.must_ask or facts.is_allowed):
            approvals.record(
                tx,
                turn,
                self.asked,
                "allowed",
                by=Asker.named(AskerKind.PLUGIN, self.allowed_by).id,
            )
        else:
            by_itself = replace(self.asked, facts=None, rule=None, is_ordinary=False)
            approvals.ask(tx, turn, by_itself if self.must_ask else self.asked)

    def is_wanted(self, tx: Transaction) -> bool:
        return bool(_in_state(tx, self.turn, *turns.STARTED))

    def done(self, tx: Transaction, call: PluginCall, outcome: wire.Outcome) -> None:
        if not (turn := _in_state(tx, self.turn, *turns.STARTED)):
            return
        if outcome.state == "refused" or outcome.text == "deny":
            reason = outcome.text if outcome.state == "refused" else ""
            by = Asker.named(AskerKind.PLUGIN, call.plugin).id
            approvals.record(tx, turn, self.asked, "denied", by=by, reason=reason)
        elif outcome.text == "allow":
            replace(self, allowed_by=call.plugin).go_on(tx, turn)
        else:
            replace(self, must_ask=self.must_ask or outcome.text == "ask").go_on(tx, turn)

    def failed(self, tx: Transaction, call: PluginCall, error: PluginError) -> None:
        if turn := _in_state(tx, self.turn, *turns.STARTED):
            i18n = tx.i18n(card.place_of(sessions.of(tx.db, turn), turn))
            title = i18n.plain("plugin.unjudged", plugin=call.plugin, title=self.asked.title)
            replace(self, must_ask=True, asked=replace(self.asked, title=title)).go_on(tx, turn)


def use_tool(plugin: str, handler: wire.Handler, use: ToolUse, /, **arguments: Any) -> None:
    if steerers.least_role(use.tx, use.turn) < handler.role:
        raise Refusal("role", role=str(handler.role))
    subject = wire.Subject(turn=_public(use.tx, use.turn), arguments=arguments)
    calls.add(use.tx, plugin, "tool", handler.name, subject, ToolResult(use.turn.id, use.call))


def is_offered(handler: wire.Handler, turn: Turn) -> bool:
    return Role[turn.role.upper()] >= handler.role


class ToolResult(calls.Continuation, frozen=True, tag="tool_result"):
    turn: str
    call: str

    def is_wanted(self, tx: Transaction) -> bool:
        return bool(_in_state(tx, self.turn, *turns.STARTED))

    def done(self, tx: Transaction, call: PluginCall, outcome: wire.Outcome) -> None:
        is_error = outcome.state == "refused"
        text = outcome.text or ("Refused." if is_error else "Done.")
        tool_calls.answer(tx, self.call, text, is_error=is_error)

    def failed(self, tx: Transaction, call: PluginCall, error: PluginError) -> None:
        what = calls.label_of(call)
        said = Translator("en").plain(f"plugin.{error.cause}", plugin=call.plugin, what=what)
        tool_calls.answer(tx, self.call, said, is_error=True)
