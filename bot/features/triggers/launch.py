"""The checks and choices that every trigger makes before it starts an automated turn."""

from dataclasses import replace

from bot.base.roles import Role
from bot.config.agents import Agent
from bot.config.model import Config
from bot.config.triggers import Watch, Webhook
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.router import automated_turns
from bot.router.automated_turns import AutomatedTurn
from connectors.card import Card
from storage import turns
from storage.tables import Session, Turn
from storage.tables.askers import Asker, Origin

MAX_UNFINISHED = 100
"""The most unfinished turns of one token, webhook or watch on one bot."""


def start(tx: Transaction, place: Place, automated: AutomatedTurn) -> Turn:
    """Start a trigger's turn. After a `Refusal` nothing has changed."""
    if len(turns.unfinished_of(tx.db, place.bot, automated.asker.id)) >= MAX_UNFINISHED:
        raise Refusal("too_many_turns", limit=MAX_UNFINISHED)
    check_mode(tx, place, automated)
    with tx.all_or_nothing():
        turn = automated_turns.run(tx, place, automated)
        if not tx.db.get_one(Session, turn.session_id).workspace:
            raise Refusal("name_a_workspace", names=", ".join(tx.config.workspaces))
    return turn


def check_mode(tx: Transaction, place: Place, automated: AutomatedTurn) -> None:
    name, agent = agent_for(tx, place, automated)
    if agent and automated.permissions not in (None, "auto", *agent.traits.modes):
        raise Refusal("mode_not_held", agent=name, modes=", ".join(agent.traits.modes))


def agent_for(tx: Transaction, place: Place, automated: AutomatedTurn) -> tuple[str, Agent | None]:
    if place.bot not in tx.bots:
        raise Refusal("bot_gone", bot=place.bot)
    call = automated_turns.call_for(tx, place, automated)
    name = call.agent if call.open_session else automated.agent or call.agent
    return name, tx.config.agents.get(name)


def place_of(config: Config, trigger: Webhook | Watch) -> Place:
    return Place(trigger.bot or config.usual_bot or "", trigger.chat)


def start_declared(
    tx: Transaction,
    place: Place,
    trigger: Webhook | Watch,
    *,
    asker: Asker,
    data: str,
    opening: Card | None = None,
) -> Turn:
    """Start a turn with bot.yaml's prompt. `data` is context, which no `command` agent gets."""
    automated = declared(tx, place, trigger, asker=asker, opening=opening)
    return start(tx, place, replace(automated, context=data))


def declared(
    tx: Transaction,
    place: Place,
    trigger: Webhook | Watch,
    *,
    asker: Asker,
    opening: Card | None,
    agent: str | None = None,
) -> AutomatedTurn:
    """The turn that bot.yaml describes. `agent` is that of its workflow."""
    named = tx.config.agents.get(trigger.agent or "")
    automated = AutomatedTurn(
        origin=Origin(asker.kind),
        source=asker.id,
        asker=asker,
        # Whoever names an agent in bot.yaml is an owner.
        role=Role.OWNER if named and named.owners_only else Role.MEMBER,
        prompt=trigger.instruction or "",
        opening=opening,
        agent=agent or trigger.agent,
        workspace=trigger.workspace,
    )
    _, answering = agent_for(tx, place, automated)
    must_ask = answering and "read" not in answering.traits.modes
    mode = trigger.permissions or ("ask" if must_ask else "read")
    return replace(automated, permissions=mode)
