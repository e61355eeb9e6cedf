"""The one gate for commands and buttons: role, session, arguments, and then the handler."""

import difflib
from dataclasses import replace
from functools import partial

from bot.base.roles import Role
from bot.base.translations import Markdown, code, one_line
from bot.core import access
from bot.core.commands import ButtonHandler, Command, Needs, Reach, Reply
from bot.core.refusals import Refusal
from bot.router import agent_commands, failed_changes, intent, new_places, reach, routing
from bot.router.arguments import BadArguments, bind, leading_name, recognise, split_command
from bot.router.call import Call, role_for
from bot.router.failed_changes import Change
from bot.router.lateness import stale_command
from bot.sessions import choices
from connectors.card import Card
from connectors.model import Message
from storage.tables.askers import Origin


def is_for_strangers(call: Call, message: Message) -> bool:
    """Whether a stranger may run this command: one that could make them a bot's first owner."""
    name, _ = recognise(message.text) or ("", "")
    command = call.tx.registry.named(Command).get(name)
    if not command or command.role > Role.STRANGER or message.sender.is_bot:
        return False
    return not access.owners(call.tx, call.place.bot)


def with_change(call: Call) -> Call:
    """Add to a call what its message would change, so that a refusal is a failed change."""
    found = recognise(call.addressed.text)
    return replace(call, change=intent.change_of(call, *found)) if found else call


def run_command(call: Call, message: Message) -> str | None:
    """Run a command and return the outcome, or None if the text is an ordinary message."""
    if not (found := split_command(call.addressed.text)):
        return None
    name, rest = found
    is_passed = any(agent_commands.named(member, name) for member in call.to_each(or_all=True))
    if command := call.tx.registry.named(Command).get(name):
        act = partial(_run, call, command, rest, message)
    elif is_passed:
        act = partial(_pass_through, call, name, rest, message)
    elif refusal := _unknown(call, name):
        act = partial(_refuse, refusal)
        call = replace(call, change=intent.change_of(call, refusal.values.get("close", ""), rest))
    else:
        return None
    if (command or is_passed) and (refusal := stale_command(call, message, name)):
        act = partial(_refuse, refusal)
    # What a stranger types after a command may be a secret, or nearly one.
    is_hidden = command and (command.role == Role.STRANGER or not command.logs_arguments)
    typed = f"/{name}" if is_hidden else f"/{name} {rest}"
    outcome = call.attempt(act)
    action = "command refused" if outcome.startswith("refused") else "command"
    call.tx.audit(call.place, call.sender.id, action, one_line(typed[:1000]))
    return outcome


def run_button(call: Call, action: str) -> str:
    if not (declared := call.tx.registry.named(ButtonHandler).get(action.partition(":")[0])):
        return "ignored: unknown button"
    if declared.changes and call.role > Role.STRANGER:
        call = replace(call, change=Change(call.sender.id, declared.changes, call.choice_thread))
    once = f"click {call.place.bot} {call.sender.id} {action}"
    return call.attempt(partial(_press, call, action), once=once)


def press(call: Call, action: str) -> Reply:
    """Press a known button, for a caller that shows the reply or the `Refusal` itself."""
    name, _, target = action.partition(":")
    declared = call.tx.registry.named(ButtonHandler)[name]
    # An agent's command may have a button's name, and `command_roles` moves only that command.
    is_movable = name in call.tx.registry.named(Command) or "." in name  # As in PLUGIN.BUTTON.
    call.require(role_for(call, name, declared.role) if is_movable else declared.role)
    return declared.handler(replace(call, may_start=False), target)


def _run(call: Call, command: Command, rest: str, message: Message) -> str:
    call.require(role_for(call, command.name, command.role))
    # A later /team or /permissions may be about something else, so it clears no failure.
    if call.change and not (call.change.is_for_chat or call.addressed.names):
        failed_changes.clear(call.tx, call.place, call.change)
    if command.acts and (rest or not call.change) and (refusal := intent.objection(call, message)):
        raise refusal
    if command.needs is Needs.SESSION and not call.open_sessions:
        call = _with_session(call, command)
    call = replace(call, may_start=command.needs is Needs.MAY_START)
    if command.reach is not Reach.PLACE:
        rest = reach.without_names(call, rest, message)
    try:
        act = partial(command.handler, **bind(command.parameters, rest, message.mentions))
        if call.team and command.reach in (Reach.MEMBER, Reach.TEAM):
            reply, refusals = reach.for_each(reach.callers(call, command), act)
            change = call.change
            if change and any(refusal.reason not in change.needless_after for refusal in refusals):
                failed_changes.report(call.tx, call.place, change, Card(text=reply))
            else:
                _answer(call, reply)
        else:
            _answer(call, act(reach.callers(call, command)[0]), is_private=command.is_private)
    except BadArguments:
        explanation = Markdown(command.help(call.i18n))
        raise Refusal("usage", usage=code(command.usage), help=explanation) from None
    return f"command {command.name}"


def _with_session(call: Call, command: Command) -> Call:
    """Find a session for a caller who has none where they speak. Raises `Refusal`."""
    # A chat whose sessions live in threads may also have one of its own, from before.
    whole_chat = call.living_at(replace(call.home, thread=None))
    if call.is_top_level and whole_chat.open_sessions:
        return whole_chat
    # These commands stop, end and list, and give an agent no words of the caller's.
    if command.reach is Reach.TEAM and (theirs := call.guests_sessions):
        return replace(call.alone(), latest=theirs[-1])
    raise Refusal("no_session")


def _press(call: Call, action: str) -> str:
    _answer(call, press(call, action))
    return f"button {action.partition(':')[0]}"


def _pass_through(call: Call, name: str, rest: str, message: Message) -> str:
    command, *_ = [agent_commands.permitted(member, name) for member in call.to_each()]
    if refusal := intent.objection(call, message):
        raise refusal
    text = f"/{command.name} {reach.without_names(call, rest, message)}".strip()
    policy = routing.policy_of(call.tx, call.place, is_direct=message.is_direct)
    if policy.mode == "group" and not message.thread:
        return new_places.start_group(call, text, origin=Origin.COMMAND)
    return new_places.start_anew(call, text, origin=Origin.COMMAND)


def _unknown(call: Call, name: str) -> Refusal | None:
    """Refuse a misspelt command, or a `/x` that a model would guess at. Anything else is text."""
    is_likely = bool(recognise(call.addressed.text))
    ours = call.tx.registry.named(Command) if is_likely else ()
    theirs = agent_commands.available(call)
    if (start := leading_name(call.addressed.text)) in {*call.tx.registry.named(Command), *theirs}:
        return Refusal("command_without_space", close=start)
    if close := difflib.get_close_matches(name, [*ours, *theirs], n=1, cutoff=0.75):
        return Refusal("misspelt_command", name=name, close=close[0])
    if None in (call.found_commands or {}).values():
        return Refusal("commands_not_found", name=name)
    agent = call.tx.config.agents.get(call.agent)
    is_text = not is_likely or call.addressed.text.lstrip()[0] in "!！"
    if is_text or not (agent and agent.traits.converses):
        return None
    if not (call.open_session or call.guest or choices.workspace(call.tx, call.home)):
        return Refusal("command_before_workspace", name=name)
    return Refusal("unknown_command", name=name)


def _refuse(refusal: Refusal) -> str:
    raise refusal


def _answer(call: Call, reply: Reply, *, is_private: bool = False) -> None:
    if reply:
        call.reply(reply, is_private=is_private)
