"""`/model` and `/effort`. The agent itself is asked what it has, so both answer from a job."""

import asyncio
import dataclasses
import difflib
import re
from typing import Annotated, cast

from msgspec.structs import replace

from bot.base.roles import Role
from bot.base.translations import Markdown, bullets, code, one_line
from bot.core import posts
from bot.core.commands import Category, Changes, Reach, command
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.agent_controls import choosing
from bot.features.agent_controls.choosing import Choice, Scope, Setting
from bot.link import messages as link
from bot.link import prices
from bot.router import failed_changes
from bot.router.admission import check_agent
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call
from bot.sessions import choices, placement, session_config
from bot.sessions.failures import failure_card
from connectors.card import Card
from connectors.markdown import literal
from storage.tables import Session

DEADLINE = 60.0
MAX_DESCRIBED, MAX_LISTED = 20, 100
"""A longer list of models has only their names, and then only those of the first."""

_NAME = re.compile(r"\w[\w.:/@\[\]-]{0,199}")
_HOW = re.compile(r"(next|chat)?\s*(?:-*(force))?")


@command("model", Category.AGENT, role=Role.MEMBER, reach=Reach.MEMBER, changes=Changes.CHOICE)
def model(
    call: Call, name: str = "", how: Annotated[str, Rest("[next|chat] [force]")] = ""
) -> None:
    """List the models, or choose one for this session, your `next` one or the whole `chat`."""
    if not (found := _HOW.fullmatch(how.lower())):
        raise BadArguments
    choice = _choice(call, "model", name, cast(Scope | None, found[1]))
    if name and (found[2] or not choice.value):
        choosing.settle(call, choice)
    else:
        _ask_agent(call, choice, name or choosing.current(call, "model"), is_change=bool(name))


@command("effort", Category.AGENT, role=Role.MEMBER, reach=Reach.MEMBER, changes=Changes.CHOICE)
def effort(call: Call, level: str = "", scope: Scope | None = None) -> None:
    """Show or set how hard the model thinks, in this session, your `next` one or the `chat`."""
    choice = _choice(call, "effort", level.lower(), scope)
    _ask_agent(call, choice, choosing.current(call, "model"), is_change=bool(level))


def in_status(call: Call, session: Session) -> Card:
    chosen = session.effort and call.i18n.markdown("effort.status", value=code(session.effort))
    return Card(text=chosen or "")


def _choice(call: Call, setting: Setting, typed: str, scope: Scope | None) -> Choice:
    agent = call.tx.config.agents.get(call.agent)
    if not (agent and agent.traits.converses):
        raise Refusal("no_model", agent=call.agent)
    if typed and not _NAME.fullmatch(typed):
        raise BadArguments
    check_agent(call, call.agent)
    return Choice(
        setting=setting,
        value=None if typed.lower() in ("", "default") else typed,
        scope=scope,
        agent=call.agent,
        session=call.open_session.id if call.open_session else None,
        place=call.place,
        sender=call.sender,
        home_thread=call.home.thread,
        choice_thread=call.choice_thread,
        is_direct=bool(call.message and call.message.is_direct),
        is_on_team=bool(call.team),
    )


def _ask_agent(call: Call, choice: Choice, model: str | None, *, is_change: bool) -> None:
    tx, session = call.tx, call.open_session
    host = session.host if session else None
    if not host:
        wanted = choices.host(tx, call.home)
        host = placement.choose(tx, call.agent, None, person=call.sender.id, wanted=wanted)
    if host != link.LOCAL and tx.hosts[host].is_away:
        raise Refusal("host_not_answering", host=host)
    schedule(tx, AskAgent(choice, host, model, is_change), call.requester, holds=is_change)


class AskAgent(Job, frozen=True, tag="ask_agent"):
    choice: Choice
    host: str
    model: str | None
    """The model that the agent is started with."""
    is_change: bool

    async def run(self, gateway: Gateway, key: str) -> Completion:
        config, wanted = gateway.config, self.choice.value
        if not (agent := config.agents.get(self.choice.agent)):
            return lambda tx: self.give_up(tx, link.Failure("agent_changed", self.choice.agent))
        spec = session_config.agent_spec(config, self.choice.agent, self.host)
        # Nobody's words reach the agent, which is asked only for its models.
        sandbox = config.sandbox_for(agent) if agent.is_confined(for_others=False) else None
        request = link.DescribeAgent(replace(spec, model=self.model or agent.model), sandbox)
        try:
            offer = await gateway.hosts[self.host].request(key, request, link.Catalogue, DEADLINE)
        except link.Failed as error:
            failure = error.failure
            return lambda tx: self.give_up(tx, failure)
        offer = replace(offer, effort=agent.options.get("effort") or offer.effort)
        if agent.model and offer.models and agent.model not in _names(offer):
            offer = replace(offer, models=(link.Model(agent.model), *offer.models))
        is_unlisted = (
            self.choice.setting == "model" and offer.models and wanted not in _names(offer)
        )
        if wanted and is_unlisted and await _is_real(wanted, offer, config.price_list):
            offer = replace(offer, models=(*offer.models, link.Model(wanted, is_hidden=True)))
        return lambda tx: self._answer(tx, offer)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        why = failure_card(tx, self.choice.place, failure)
        said = tx.i18n(self.choice.place).markdown("choice.unasked", agent=self.choice.agent)
        self._refuse(tx, dataclasses.replace(why, text=said), may_force=True)
        return True

    def _answer(self, tx: Transaction, offer: link.Catalogue) -> None:
        choice = self.choice
        if choice.place.bot not in tx.bots:
            return
        try:
            with tx.all_or_nothing():
                call = choice.call_of(tx)
                if not self.is_change:
                    show = _model_list if choice.setting == "model" else _effort_list
                    posts.say(tx, call.place, show(call, offer))
                elif choice.setting == "effort":
                    _set_effort(call, choice, offer)
                elif doubt := _set_model(call, choice, offer):
                    self._refuse(tx, Card(text=doubt), may_force=True)
        except Refusal as refusal:
            said = tx.i18n(choice.place).markdown(f"refusal.{refusal.reason}", **refusal.values)
            self._refuse(tx, Card(text=said))

    def _refuse(self, tx: Transaction, why: Card, *, may_force: bool = False) -> None:
        choice, key = self.choice, None
        if not self.is_change:
            posts.say(tx, choice.place, why)
            return
        if may_force and choice.setting == "model":
            key, asking = choosing.question(tx, choice, why.text, "force")
            why = dataclasses.replace(why, buttons=asking.buttons)
        change = failed_changes.Change(choice.sender.id, choice.setting, choice.choice_thread)
        failed_changes.report(tx, choice.place, change, why, key=key)


def _names(offer: link.Catalogue) -> list[str]:
    return [model.name for model in offer.models]


async def _is_real(name: str, offer: link.Catalogue, priced: dict[str, link.Price]) -> bool:
    """Whether an unlisted name has a price in bot.yaml, or is a model of the agent's own family."""
    is_related = any(other.split("-")[0] == name.split("-")[0] for other in _names(offer))
    return name in priced or (is_related and await asyncio.to_thread(prices.is_exact_name, name))


def _set_model(call: Call, choice: Choice, offer: link.Catalogue) -> str | None:
    """Switch to a model, or return why its name looks wrong."""
    wanted, session = choice.value or "", call.open_session
    names = {name.lower(): name for name in reversed(_names(offer))}
    if names and wanted.lower() not in names:
        near = _nearest(wanted.lower(), [*names])
        hint = call.i18n.markdown("model.nearest", nearest=code(names[near])) if near else ""
        values = {"agent": choice.agent, "name": code(wanted), "hint": hint}
        return call.i18n.markdown("model.unknown", typed=choice.typed, **values)
    also = ""
    if session and session.effort and not choice.scope and session.effort not in offer.efforts:
        also = call.i18n.markdown("effort.dropped", value=code(session.effort))
        session.effort = None
    choosing.settle(call, replace(choice, value=names.get(wanted.lower(), wanted)), also=also)
    return None


def _nearest(name: str, names: list[str]) -> str | None:
    """The name that was probably meant: one that is much like it, or else one that contains it."""
    containing = [other for other in names if name in other]
    return next(iter(difflib.get_close_matches(name, names, n=1) + containing), None)


def _set_effort(call: Call, choice: Choice, offer: link.Catalogue) -> None:
    session = call.open_session
    if choice.value and not offer.efforts:
        raise _without_efforts(call, offer)
    if choice.value and choice.value not in offer.efforts:
        raise Refusal("unknown_effort", name=code(choice.value), levels=_spelled(offer.efforts))
    if not (choice.value or choice.scope) and session and session.effort and offer.effort:
        # A resumed conversation may keep its last level, so the default has to be named.
        choice = replace(choice, value=offer.effort)
    choosing.settle(call, choice)


def _model_list(call: Call, offer: link.Catalogue) -> str:
    i18n, agent = call.i18n, call.tx.config.agents[call.agent]
    now = choosing.current(call, "model") or agent.model or offer.model or "default"
    listed = [model for model in offer.models if not model.is_hidden]
    if len(listed) > MAX_DESCRIBED:
        lines = _spelled(tuple(model.name for model in listed[:MAX_LISTED]))
        more = len(listed) - MAX_LISTED
        lines = Markdown(f"{lines} {i18n.markdown('model.more', count=more) if more > 0 else ''}")
    else:
        lines = bullets(f"{code(m.name)} {literal(one_line(m.about, 100))}".strip() for m in listed)
    key = "model.list" if listed else "model.no_list"
    return i18n.markdown(key, agent=call.agent, model=code(now), lines=lines)


def _effort_list(call: Call, offer: link.Catalogue) -> str:
    if not offer.efforts:
        raise _without_efforts(call, offer)
    chosen = choosing.current(call, "effort")
    now = (chosen if chosen in offer.efforts else offer.effort) or "default"
    values = {"model": code(offer.model), "value": code(now), "levels": _spelled(offer.efforts)}
    return call.i18n.markdown("effort.list", agent=call.agent, **values)


def _without_efforts(call: Call, offer: link.Catalogue) -> Refusal:
    return Refusal("no_efforts", agent=call.agent, model=code(offer.model or "default"))


def _spelled(names: tuple[str, ...]) -> Markdown:
    return Markdown(", ".join(map(code, names)))
