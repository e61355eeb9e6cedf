"""Stores a choice of model or effort for whom it is meant, and asks where that is not clear."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.base.roles import Role
from bot.base.translations import Markdown, code
from bot.core import posts
from bot.core.commands import button
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.router import late_presses
from bot.router.call import Call, role_for
from bot.router.hooks import TAKES_MODEL_CHOICE
from bot.sessions import choices, queue
from connectors.card import Button, Card
from connectors.model import Person
from storage import chats
from storage.tables import OpenChoice

Setting = Literal["model", "effort"]
Scope = Literal["next", "chat"]
Answer = Literal["next", "chat", "force"]


class Choice(Struct, frozen=True, kw_only=True):
    """Someone's `/model` or `/effort`, with the place that it was said in."""

    setting: Setting
    value: str | None
    """None stands for the default."""
    scope: Scope | None
    agent: str
    session: str | None
    """The session that was open."""
    place: Place
    sender: Person
    home_thread: str | None
    choice_thread: str | None
    is_direct: bool
    is_on_team: bool = False

    @property
    def typed(self) -> Markdown:
        """The command's arguments, for a hint on how to send it again."""
        member = f"@{self.agent} " if self.is_on_team else ""
        return Markdown(member + (self.value or "default"))

    def call_of(self, tx: Transaction) -> Call:
        """The call as it would be now. Raises `Refusal` if it would reach another agent."""
        home = Place(self.place.bot, self.place.chat, self.home_thread)
        call = Call.at(tx, self.place, self.sender).living_at(home)
        call = call.to(self.agent) if call.team and self.agent in call.team.members else call
        is_same = self.scope or self.session in (None, call.open_session and call.open_session.id)
        if not (is_same and call.agent == self.agent):
            raise Refusal("choice_outdated", name=self.setting)
        return call


def current(call: Call, setting: Setting) -> str | None:
    """What the caller's next message here would run with. None stands for the default."""
    if session := call.open_session:
        return session.model if setting == "model" else session.effort
    own = choices.for_next_session(call.tx, call.place, call.sender.id, call.agent)
    if setting in own:
        return own[setting]
    if setting == "effort":
        return choices.effort(call.tx, call.home, call.agent)
    return call.team.models.get(call.agent) if call.team else choices.model(call.tx, call.home)


def settle(call: Call, choice: Choice, *, also: str = "") -> None:
    """Store a choice whose value is good, or ask for whom it is meant."""
    if said := _store(call, choice):
        posts.say(call.tx, call.place, f"{said} {also}".strip())
        return
    # In a direct message nobody else is affected, so the next message need not wait for a press.
    if choice.is_direct:
        text = f"{_store(call, replace(choice, scope='next'))} "
        text += call.i18n.markdown("choice.also_default", **_values(call, choice))
    else:
        text = call.i18n.markdown("choice.for_whom", **_values(call, choice))
    posts.show(call.tx, call.place, *question(call.tx, choice, text, "next", "chat"))


def question(tx: Transaction, choice: Choice, text: str, *answers: Answer) -> tuple[str, Card]:
    """Keep a choice until one of its card's buttons is pressed. Returns the card with its key."""
    tx.db.add(row := OpenChoice(bot=choice.place.bot, agent=choice.agent, body=encode(choice)))
    i18n = tx.i18n(choice.place)
    buttons = tuple(
        Button(label=i18n.plain(f"button.choice_{name}"), action=f"choose:{row.id}:{name}")
        for name in answers
    )
    return f"{chats.OPEN_CHOICE}{row.id}", Card(text=text, buttons=buttons)


@button("choose", role=Role.GUEST)
def choose(call: Call, target: str) -> None:
    tx, (name, _, answer) = call.tx, target.partition(":")
    if not (row := tx.db.get(OpenChoice, name)):
        late = late_presses.from_audit(call, "choose", name, "late_chosen")
        raise late or Refusal("late_forgotten")
    choice = replace(decode(row.body, Choice), agent=row.agent)
    call.require(role_for(call, choice.setting, Role.MEMBER))
    if (call.sender.id, call.place.chat) != (choice.sender.id, choice.place.chat):
        raise Refusal("not_your_choice", name=choice.setting)
    choice = replace(choice, place=Place(row.bot, choice.place.chat, choice.place.thread))
    if answer != "force":
        choice = replace(choice, scope="chat" if answer == "chat" else "next")
    call = choice.call_of(tx)
    tx.db.delete(row)
    label = call.i18n.plain(f"button.choice_{answer}")
    tx.audit(call.place, call.sender.id, "choose", f"{name} {label} ({choice.value or 'default'})")
    if not (said := _store(call, choice)):
        said = call.i18n.markdown("choice.unchecked", **_values(call, choice))
        settle(call, choice)
    posts.show(tx, call.place, f"{chats.OPEN_CHOICE}{name}", Card(text=said))


def _store(call: Call, choice: Choice) -> str | None:
    """Store a choice and say so, unless it is not clear whom it is for."""
    tx, session, thread = call.tx, call.open_session, choice.choice_thread
    if session and not choice.scope:
        setattr(session, choice.setting, choice.value)
        queue.redraw_line(tx, session.id)  # Its turns may have waited for one model's limit.
        return call.i18n.markdown("choice.session", **_values(call, choice))
    if not (choice.scope or thread):
        return None
    whose = choice.sender.id if choice.scope == "next" else ""
    there = Place(call.place.bot, call.place.chat, None if choice.scope else thread)
    if not whose:
        choices.forget_for_next_session(tx, there, choice.sender.id, choice.agent, choice.setting)
    if choice.setting == "model" and not whose:
        _store_model(call, there, choice)
    else:
        choices.prefer(tx, there, choice.agent, choice.setting, choice.value, person=whose)
    return call.i18n.markdown(f"choice.{choice.scope or 'thread'}", **_values(call, choice))


def _store_model(call: Call, there: Place, choice: Choice) -> None:
    call = Call.at(call.tx, there, call.sender).living_at(there)
    call = call.to(choice.agent) if call.team else call
    if not call.team and choices.agent(call.tx, there) != choice.agent:
        raise Refusal("not_chats_agent", agent=choice.agent)
    if not any(take(call, choice.value) for take in call.tx.registry.listeners(TAKES_MODEL_CHOICE)):
        chats.editable(call.tx.db, there.bot, there.chat, there.thread).model = choice.value


def _values(call: Call, choice: Choice) -> dict[str, str]:
    setting = call.i18n.plain(f"choice.{choice.setting}")
    value = code(choice.value or "default")
    return {
        "agent": choice.agent,
        "setting": setting,
        "value": value,
        "typed": choice.typed,
        "name": choice.setting,
    }
