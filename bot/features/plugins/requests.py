"""People's commands, presses and messages on their way to a plugin, and its replies to them."""

from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from bot.core import posts
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.plugins import calls, services, values, wire
from bot.features.plugins.process import PluginError
from bot.router.call import Call
from connectors.model import Person
from storage.tables import new_id
from storage.tables.plugins import PluginCall


def command(plugin: str, handler: str, call: Call, /, **arguments: Any) -> None:
    if not _add(
        call, plugin, "command", handler, arguments, AwaitedReply(call.place, call.sender.id)
    ):
        raise Refusal("plugin_busy", plugin=plugin)


def press(plugin: str, handler: str, call: Call, value: str) -> None:
    arguments, continuation = {"value": unquote(value)}, AwaitedReply(call.place, call.sender.id)
    if not _add(call, plugin, "button", handler, arguments, continuation):
        raise Refusal("plugin_busy", plugin=plugin)
    call.tx.audit(call.place, call.sender.id, "button", f"{plugin}.{handler} {value}")


def call_listener(plugin: str, handler: str, call: Call) -> None:
    _add(call, plugin, "listener", handler, {}, UnaskedReply(call.place))


def named(tx: Transaction, bot: str, person: Person) -> Person:
    known = tx.bots[bot].names if bot in tx.bots else {}
    return replace(person, name=person.name or known.get(person.id, ""))


def public(place: Place) -> values.Place:
    return values.Place(place.chat, thread=place.address.thread, bot=place.bot)


def _add(
    call: Call,
    plugin: str,
    kind: wire.Kind,
    handler: str,
    arguments: dict[str, Any],
    continuation: calls.Continuation,
) -> bool:
    seen = values.Call(
        id=new_id(),
        person=named(call.tx, call.place.bot, call.sender),
        role=call.role,
        place=public(call.place),
        language=call.i18n.language,
        text=call.message.text if call.message else "",
    )
    subject = wire.Subject(call=seen, arguments=arguments)
    return calls.add(call.tx, plugin, kind, handler, subject, continuation)


def _post(tx: Transaction, call: PluginCall, place: Place, outcome: wire.Outcome) -> None:
    if outcome.state == "refused":
        why = outcome.text.strip() or tx.i18n(place).markdown("plugin.no", plugin=call.plugin)
        posts.say(tx, place, why)
    else:
        services.post(tx, call.plugin, place, outcome.post)


class AwaitedReply(calls.Continuation, frozen=True, tag="plugin_reply"):
    """Posts the result of a call that a person is waiting for."""

    place: Place
    person: str

    def done(self, tx: Transaction, call: PluginCall, outcome: wire.Outcome) -> None:
        _post(tx, call, self.place, outcome)
        if outcome.state == "refused":
            what = f"{call.plugin} {calls.label_of(call)}"
            tx.audit(self.place, self.person, "plugin refused", what)

    def failed(self, tx: Transaction, call: PluginCall, error: PluginError) -> None:
        i18n, what = tx.i18n(self.place), calls.label_of(call)
        said = i18n.markdown(f"plugin.{error.cause}", plugin=call.plugin, what=what)
        posts.say(tx, self.place, said)
        tx.audit(self.place, self.person, "plugin failed", f"{call.plugin} {what}: {error.cause}")


class UnaskedReply(calls.Continuation, frozen=True, tag="plugin_remark"):
    """Posts a result that nobody asked for. Failures are told hourly, and being down never."""

    place: Place

    def done(self, tx: Transaction, call: PluginCall, outcome: wire.Outcome) -> None:
        _post(tx, call, self.place, outcome)

    def failed(self, tx: Transaction, call: PluginCall, error: PluginError) -> None:
        if error.cause in ("down", "cut"):
            return
        i18n, what = tx.i18n(self.place), calls.label_of(call)
        said = i18n.markdown(f"plugin.{error.cause}", plugin=call.plugin, what=what)
        once = f"{self.place.bot} {self.place.chat} {said} {tx.now // 3600}"
        posts.say(tx, self.place, said, once=once)
