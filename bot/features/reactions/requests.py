"""Decides which reaction each request should have, from the stored states of its turns."""

import asyncio
from collections.abc import Collection, Mapping
from functools import partial
from typing import cast

from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.reactions.reactor import Marked, Reactor
from bot.router.arguments import recognise
from bot.router.call import Call
from bot.sessions.hooks import Followed
from connectors.reactions import Reaction, Reactions
from storage import reactions, turns
from storage.reactions import Due, Target
from storage.tables import Turn, TurnState

TOPIC = "reactions"
PAUSE = 0.3
"""Seconds for which changes gather. It also keeps the work out of a quick answer's way."""
FLOOD = 10
"""More new requests than this within one pause get no reaction."""


class _Reactors(dict[str, Reactor]):
    """By bot."""

    loop: asyncio.AbstractEventLoop | None = None

    def __init__(self) -> None:
        self.new: set[Target] = set()
        """The requests of this run that have not been looked at. Only the writer uses it."""


def reaction_for(states: Collection[TurnState]) -> Reaction:
    """The reaction on a message whose turns, one for each agent asked, are in these states."""
    if any(state in turns.UNFINISHED for state in states):
        return "taken"
    if "failed" in states or "interrupted" in states:
        return "failed"
    return "done" if "done" in states and "stopped" not in states else "stopped"


def react_at_once(call: Call) -> None:
    """React without waiting for this commit, since a new session's agent takes a while to start."""
    reactors, target = call.tx.services.state(_Reactors), _target_of(call)

    def react(target: Target) -> None:
        if (reactor := reactors.get(target.bot)) and reactor.has_room_for(target):
            reactor.show(target, "taken")
            call.tx.services.wakeups.notify(TOPIC)

    # Not every command that opens a session has a turn of its own.
    if target and target.bot in reactors and reactors.loop and not recognise(call.addressed.text):
        reactors.loop.call_soon_threadsafe(react, target)


def track(call: Call, turn: Turn) -> None:
    if target := _target_of(call):
        reactions.add(call.tx.db, turn.id, target)
        call.tx.services.state(_Reactors).new.add(target)
        call.tx.wake(TOPIC)


def pass_on(tx: Transaction, followed: Followed) -> None:
    reactions.pass_on(tx.db, followed.earlier.id, followed.turn.id)
    tx.wake(TOPIC)


def _target_of(call: Call) -> Target | None:
    message = call.message
    if message and message.is_visible and not message.sender.is_bot:
        return Target(call.place.bot, message.chat, message.id)
    return None


async def keep_up(gateway: Gateway) -> None:
    reactors = gateway.state(_Reactors)
    reactors.loop = asyncio.get_running_loop()
    with gateway.wakeups.listen(TOPIC) as woken:
        async with asyncio.TaskGroup() as tasks:
            for name, bot in gateway.bots.items():
                if isinstance(bot.connector, Reactions):
                    reactors[name] = Reactor(bot, bot.connector, tasks, woken.set)
            try:
                while True:
                    await asyncio.sleep(PAUSE)
                    woken.clear()
                    await _update(gateway, reactors)
                    await woken.wait()
            finally:  # Messages may still be routed, and the group takes no more tasks.
                reactors.clear()


async def _update(gateway: Gateway, reactors: _Reactors) -> None:
    marked = {target: it for reactor in reactors.values() for target, it in reactor.marked.items()}
    ended = {
        target: it.wanted
        for target, it in marked.items()
        if it.wanted != "taken" and not it.is_changing
    }
    due, new = await gateway.transact(partial(_settle, ended))
    await gateway.fence()
    for target in marked.keys() - due.keys():
        if target in ended:
            del reactors[target.bot].marked[target]
        elif marked[target].wanted == "taken":  # It was refused after its first checks.
            reactors[target.bot].show(target, "failed")
    left_out = {}
    for target, its in due.items():
        reactor, is_new = reactors.get(target.bot), target in new
        if reactor and target not in reactor.marked and not is_new:
            reactor.marked[target] = _as_left(its)
        has_room = reactor and len(new) <= FLOOD and is_new and reactor.has_room_for(target)
        if reactor and (target in reactor.marked or has_room):
            reactor.show(target, reaction_for([one.state for one in its]))
        else:
            left_out[target] = its
    if left_out:
        await gateway.transact(partial(_drop, left_out))


def _as_left(its: list[Due]) -> Marked:
    """What a message shows that an earlier run took, or whose turn is being continued."""
    endings = {cast(Reaction, one.shown) for one in its if one.shown}
    return Marked("taken", added=None if endings else "taken", shown={"taken", *endings})


def _settle(
    ended: Mapping[Target, Reaction], tx: Transaction
) -> tuple[dict[Target, list[Due]], set[Target]]:
    """Store which endings are shown. Returns the messages that are still due, and the new ones."""
    reactors, due = tx.services.state(_Reactors), reactions.due(tx.db)
    for target in ended.keys() & due.keys():
        if ended[target] != reaction_for([one.state for one in due[target]]):
            continue
        for one in due.pop(target):
            if ended[target] == "done":  # Nothing continues such a turn.
                reactions.drop(tx.db, one.turn, target)
            else:
                reactions.settle(tx.db, one.turn, target, ended[target])
    new, reactors.new = reactors.new, set()
    return due, new


def _drop(due: Mapping[Target, list[Due]], tx: Transaction) -> None:
    for target, its in due.items():
        for one in its:
            reactions.drop(tx.db, one.turn, target)
