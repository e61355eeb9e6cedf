"""Handles the inbox. Chats take turns, and each chat's events are handled in order.

Each row's effects and its outcome are one transaction.
"""

import asyncio
from collections import deque
from dataclasses import replace
from functools import partial

from bot.base.codec import decode
from bot.base.roles import Role
from bot.core import spare_cards
from bot.core.crash_guard import CrashGuard
from bot.core.gateway import Gateway
from bot.core.hooks import UNTIL_READY
from bot.core.jobs import Completion, Job, Requester, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.core.wakeups import INBOX
from bot.router import (
    access_requests,
    agent_commands,
    gate,
    hooks,
    intent,
    lateness,
    message_edits,
    new_places,
    other_bots,
    overhearing,
    poison_events,
    presence,
    questions,
    routing,
    typed_verdicts,
)
from bot.router.arguments import recognise
from bot.router.call import Call
from bot.router.welcome import Welcome
from bot.sessions import card
from connectors.base import Sent
from connectors.model import Address, Click, Deleted, Edited, Joined, Message
from storage import inbox, outbox, sessions
from storage.tables import Approval, Inbound

MAX_GIVING_WAY, LOOK_EVERY = 1.0, 0.02


class _Rotation(deque[tuple[str, str]]):
    """The chats that may have events waiting, each with its bot, in the order of their turns."""


async def run_router(gateway: Gateway) -> None:
    for until_ready in gateway.registry.listeners(UNTIL_READY):
        await until_ready(gateway)
    with gateway.wakeups.listen(INBOX) as woken:
        while True:
            woken.clear()
            if not await gateway.transact(_handle_batch):
                await woken.wait()
                await _yield_to_acks(gateway)


async def _yield_to_acks(gateway: Gateway) -> None:
    """Pause while a burst is acknowledged, since a platform waits only briefly for that."""
    for _ in range(round(MAX_GIVING_WAY / LOOK_EVERY)):
        if not any(bot.is_flooded for bot in gateway.bots.values()):
            return
        await asyncio.sleep(LOOK_EVERY)


def _handle_batch(tx: Transaction) -> bool:
    """Handle a batch of events, and return whether more may be waiting."""
    chats = tx.services.state(_Rotation)
    known = set(chats)
    # The events of a bot that has left bot.yaml wait for its return, as its posts do.
    waiting = inbox.waiting_chats(tx.db)
    chats.extend(chat for chat in waiting if chat not in known and chat[0] in tx.bots)
    while chats:
        if row := inbox.next_unhandled(tx.db, *(chat := chats.popleft())):
            _handle(tx, row)
            chats.append(chat)
        if tx.is_long:
            break
    return bool(chats)


def _handle(tx: Transaction, row: Inbound) -> None:
    suspect = tx.services.state(CrashGuard).suspect(f"event {row.bot} {row.key}".encode())
    handle = poison_events.set_aside if suspect.is_convicted else _route
    with suspect.in_transaction():
        outcome = "failed: see the log"
        with tx.contained(f"Handling the event {row.key}"):
            outcome = handle(tx, row)
        inbox.mark_handled(tx.db, row.seq, outcome)
        tx.run_deferred()


def _route(tx: Transaction, row: Inbound) -> str:
    for take in tx.registry.listeners(hooks.TAKES_EVENT):
        if outcome := take(tx, row):
            return outcome
    match row.kind:
        case "Message":
            if (message := decode(row.body, Message)).is_visible:
                return _on_message(tx, row.bot, message, row.received_at)
            sender = Requester(Place(row.bot, message.chat, message.thread), message.sender.id)
            schedule(tx, CheckPresence(row.bot, message, row.received_at), sender, holds=True)
            return "checking that the bot is in the chat"
        case "Click":
            return _on_click(tx, row.bot, decode(row.body, Click))
        case "Edited":
            return message_edits.on_edit(tx, row.bot, decode(row.body, Edited))
        case "Deleted":
            return message_edits.on_deletion(tx, row.bot, decode(row.body, Deleted))
        case "Joined":
            schedule(tx, Welcome(row.bot, decode(row.body, Joined)))
    return row.kind.lower()


def _on_message(tx: Transaction, bot: str, message: Message, received_at: float) -> str:
    policy = routing.policy_of(tx, Place(bot, message.chat), is_direct=message.is_direct)
    is_addressed = routing.is_addressed(message, policy, in_own_thread=_listens(tx, bot, message))
    for hear in tx.registry.listeners(hooks.MESSAGE_HEARD):
        hear(tx, bot, message)
    is_request = is_addressed and not message.sender.is_bot
    for take in () if is_request else tx.registry.listeners(hooks.TAKES_MESSAGE):
        if outcome := take(tx, bot, message):
            return outcome
    if not is_addressed:
        is_kept = overhearing.keep_if_in_thread(tx, bot, message)
        return overhearing.OUTCOME if is_kept else overhearing.IGNORED
    tx.notice(bot, message.sender, *message.mentions)
    call = replace(Call.of(tx, bot, message), received_at=received_at)
    if call.role == Role.STRANGER and not gate.is_for_strangers(call, message):
        if overhearing.is_talk(call, message):
            return overhearing.keep(call, message)
        if not recognise(message.text):
            overhearing.keep_if_in_thread(tx, bot, message)
        return call.attempt(partial(access_requests.request_access, call, message))
    if other_bots.is_cut_off(call):
        return "ignored: too many messages from bots in a row"
    return _on_request(call, message, policy)


def _on_request(call: Call, message: Message, policy: routing.ChatPolicy) -> str:
    may_command = call.bot.accept_commands_from_bots or not message.sender.is_bot
    call = gate.with_change(call) if may_command else call
    if refusal := lateness.forgotten(call, message):
        return call.refuse(refusal)
    is_talk = overhearing.is_talk(call, message)
    if not is_talk and (stray := call.addressed.stray):
        return call.refuse(call.not_on_team(stray))
    if may_command and call.found_commands is None and _look_up(call, message):
        return "looking for the command"
    if may_command and (outcome := gate.run_command(call, message)):
        return outcome
    if not is_talk and (refusal := intent.objection(call, message)):
        return call.refuse(refusal)
    if outcome := typed_verdicts.take(call, message):
        return outcome
    if outcome := questions.take_typed(call, message, is_talk=is_talk):
        return outcome
    if is_talk:  # Only now, since a command, a denial's reason or an answer may name a person.
        return overhearing.keep(call, message)
    return _as_reply(call) or _as_request(call, message, policy)


def _as_reply(call: Call) -> str | None:
    outcomes = (take(call) for take in call.tx.registry.listeners(hooks.TAKES_REPLY))
    return next(filter(None, outcomes), None)


def _as_request(call: Call, message: Message, policy: routing.ChatPolicy) -> str:
    if policy.mode == "group" and not message.thread:
        return call.attempt(partial(new_places.start_group, call, call.addressed.text))
    return call.attempt(partial(new_places.start_anew, call, call.addressed.text))


def _look_up(call: Call, message: Message) -> bool:
    name = agent_commands.unknown_name(call)
    if not (name and (where := agent_commands.searches(call))):
        return False
    job = LookUpCommand(call.place.bot, message, call.received_at, name, where)
    schedule(call.tx, job, call.requester, holds=True)
    return True


class LookUpCommand(Job, frozen=True, tag="look_up_command"):
    """Asks for the agents' commands, and then handles the message anew."""

    bot: str
    message: Message
    received_at: float | None
    name: str
    where: tuple[agent_commands.Search, ...]

    async def run(self, gateway: Gateway, key: str) -> Completion:
        found = await agent_commands.find(gateway, key, self.where, wanted=self.name)
        return partial(self._handle, found)

    def _handle(self, found: agent_commands.Found, tx: Transaction) -> None:
        if self.bot not in tx.bots:
            return
        call = Call.of(tx, self.bot, self.message)
        call = replace(call, received_at=self.received_at, found_commands=found)
        if call.role == Role.STRANGER:
            call.attempt(partial(access_requests.request_access, call, self.message))
        else:
            policy = routing.policy_of(tx, call.place, is_direct=self.message.is_direct)
            _on_request(call, self.message, policy)


class CheckPresence(Job, frozen=True, tag="check_presence"):
    """Handles a request that left no message, unless the bot could not answer in its chat."""

    bot: str
    message: Message
    received_at: float

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (bot := gateway.bots.get(self.bot)):
            return self.end
        return partial(self._handle, await presence.is_absent(bot, self.message.chat))

    def _handle(self, is_absent: bool, tx: Transaction) -> None:
        if is_absent:
            outcome = Call.of(tx, self.bot, self.message).refuse(Refusal("not_in_chat"))
        else:
            outcome = _on_message(tx, self.bot, self.message, self.received_at)
        inbox.revise_outcome(tx.db, self.bot, self.message.key, outcome)


def _listens(tx: Transaction, bot: str, message: Message) -> bool:
    """Whether a message is in one of our threads. After a close, only commands count."""
    latest = message.thread and sessions.latest_at(tx.db, bot, message.chat, message.thread)
    return bool(latest and (latest.state != "closed" or recognise(message.text)))


def _on_click(tx: Transaction, bot: str, click: Click) -> str:
    # Not every platform says in which thread a click was, but we know where we put the card.
    row = outbox.by_message(tx.db, bot, click.message) or _unconfirmed_card(tx, bot, click)
    place = Place(bot, click.chat, decode(row.address, Address).thread if row else None)
    tx.notice(bot, click.sender)
    call = replace(Call.at(tx, place, click.sender), is_click=True)
    outcome = gate.run_button(call, click.action)
    if row:
        tx.then(tx.services.senders[bot].hurry, row.key)
        spare_cards.note_press(tx, row, Sent(id=click.message, chat=click.chat))
    return outcome


def _unconfirmed_card(tx: Transaction, bot: str, click: Click) -> outbox.Revision | None:
    """Find a turn's card that was pressed before we knew its message id, or a spare copy."""
    target = click.action.partition(":")[2].partition(":")[0]
    approval = tx.db.get(Approval, target)
    row = outbox.get(tx.db, card.key_of(approval.turn_id if approval else target))
    is_here = row and row.bot == bot and decode(row.address, Address).chat == click.chat
    return row if is_here else None
