"""`Call`: someone's request to the bot, by a message or by a click."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from bot.base.roles import Role
from bot.base.translations import Markdown, Translator, code
from bot.config.bots import BotConfig
from bot.core import access, posts
from bot.core.jobs import Requester
from bot.core.places import Place
from bot.core.posts import mention
from bot.core.refusals import Decided, Refusal
from bot.core.transaction import Transaction
from bot.link.messages import AgentCommand
from bot.router import addressing, failed_changes, routing, seats
from bot.router.addressing import Addressed
from bot.router.seats import Team
from bot.sessions import approvers, choices, digests
from connectors.card import Card, Note
from connectors.model import Message, Person
from storage import marks, sessions
from storage.tables import Session

STILL_LOOKING = 30.0
"""Seconds for which someone is taken to wait for the answer to their message."""
_NOTHING_TO_DO = "late_", "nothing_running", "no_session"
"""These deny nobody anything. So they are ordinary posts, which a lost answer cannot repeat."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    tx: Transaction
    sender: Person
    rights: access.Rights
    place: Place
    """Where it was said, and where a reply lands."""
    home: Place
    """Where its session lives, or would."""
    latest: Session | None = None
    """The caller's open session there, or else their last one. In a team, that of `seat`."""
    team: Team | None = None
    seat: str | None = None
    """The member of the team that is spoken to."""
    message: Message | None = None
    is_click: bool = False
    received_at: float | None = None
    """When the message reached the inbox."""
    addressed: Addressed = field(default_factory=Addressed)
    """What the message says, and to which members."""
    may_start: bool = True
    """Whether a turn may open a session."""
    change: failed_changes.Change | None = None
    """Set if the caller's next messages rely on this call."""
    found_commands: Mapping[str, Sequence[AgentCommand] | None] | None = None
    """Once hosts have been asked: each agent's commands, or None if its host did not answer."""

    @classmethod
    def at(cls, tx: Transaction, place: Place, sender: Person) -> Self:
        rights = access.rights_of(tx, place, sender)
        return cls(tx=tx, sender=sender, rights=rights, place=place, home=place)

    @classmethod
    def of(cls, tx: Transaction, bot: str, message: Message, *, home: Place | None = None) -> Self:
        place = Place(bot, message.chat, message.thread)
        policy = routing.policy_of(tx, place, is_direct=message.is_direct)
        own = message.thread and sessions.latest_at(tx.db, bot, message.chat, message.thread)
        thread = routing.home_thread(message, policy, in_own_thread=bool(own))
        call = replace(cls.at(tx, place, message.sender), message=message)
        call = call.living_at(home or Place(bot, message.chat, thread))
        if not call.team:
            return replace(call, addressed=Addressed(message.text))
        addressed = addressing.read_message(
            message.text, call.team.members, message.mentions, tx.config.agents
        )
        call = replace(call, addressed=addressed)
        return call.to(addressed.names[0]) if addressed.names else call

    def living_at(self, home: Place) -> Self:
        latest = sessions.latest_own(self.tx.db, home.bot, home.chat, home.thread, guest=self.guest)
        if not (team := seats.of(self.tx, home)):
            return replace(self, home=home, latest=latest, team=None, seat=None)
        if latest and latest.state == "open" and not latest.seat:
            team = team.led_by(latest.agent)  # It began alone, and its thread stays its own.
        named = (name for name in self.addressed.names if name in team.members)
        return replace(self, home=home, team=team).to(next(named, team.members[0]))

    def to(self, seat: str) -> Self:
        """The same request, to this member of the team."""
        if not self.team or seat not in self.team.members:
            raise self.not_on_team(seat)
        home = self.home
        alone = (
            session for session in self.open_sessions if not session.seat and session.agent == seat
        )
        latest = next(alone, None) or sessions.latest_in_seat(
            self.tx.db, home.bot, home.chat, home.thread, seat, guest=self.guest
        )
        return replace(self, seat=seat, latest=latest)

    def to_each(self, *, or_all: bool = False) -> list[Self]:
        """A call for each named member. If none is named, for all members or just this call."""
        members = self.team.members if self.team else ()
        named = [name for name in self.addressed.names if name in members]
        return [self.to(name) for name in named or (members if or_all else ())] or [self]

    def alone(self) -> Self:
        """The same call for a session that is on no team, even if its chat has one."""
        return replace(self, team=None, seat=None)

    def not_on_team(self, name: str) -> Refusal:
        members = self.team.members if self.team else ()
        names = Markdown(", ".join(map(code, members)))
        return Refusal("not_on_team", name=code(name[:80]), names=names)

    def moved_to(self, place: Place) -> Self:
        """The same request, to be answered in another chat or thread and by the session there."""
        return replace(self, place=place).living_at(place)

    def in_session(self, session: Session, place: Place) -> Self:
        """A call of the same person's, without any message, to the session that a card is of."""
        if (session.bot, session.chat) != (self.place.bot, self.place.chat):
            raise Refusal("no_session")
        return replace(
            self.alone(), place=place, home=Place.of(session), latest=session, message=None
        )

    @property
    def role(self) -> Role:
        return self.rights.role

    @property
    def guest(self) -> str | None:
        """The caller's id if they are a guest, with sessions of their own. None for members."""
        return self.sender.id if self.role < Role.MEMBER else None

    def owns(self, session: Session) -> bool:
        return (session.guest or None) == self.guest

    @property
    def bot(self) -> BotConfig:
        return self.tx.bots[self.place.bot].config

    @property
    def i18n(self) -> Translator:
        return self.tx.i18n(self.place)

    @property
    def open_session(self) -> Session | None:
        return self.latest if self.latest and self.latest.state == "open" else None

    @property
    def open_sessions(self) -> list[Session]:
        """The caller's open sessions with every member of the team, oldest first."""
        if self.team:
            return [session for session in self._everyones if self.owns(session)]
        return [self.open_session] if self.open_session else []

    @property
    def guests_sessions(self) -> list[Session]:
        """The guests' open sessions that a member may stop; in a team, with named agents."""
        names = self.addressed.names
        theirs = (session for session in self._everyones if session.guest and not self.guest)
        return [session for session in theirs if not names or session.seat in names]

    @property
    def _everyones(self) -> list[Session]:
        return sessions.open_at(self.tx.db, self.home.bot, self.home.chat, self.home.thread)

    @property
    def agent(self) -> str:
        """The agent that would answer."""
        if self.open_session:
            return self.open_session.agent
        return self.seat or choices.agent(self.tx, self.home)

    @property
    def session(self) -> Session:
        if not (session := self.open_session):
            raise Refusal("no_session")
        return session

    @property
    def is_top_level(self) -> bool:
        """Whether this was said outside any thread, or as the first message of a topic."""
        return self.place.thread in (None, self.message and self.message.id)

    @property
    def choice_thread(self) -> str | None:
        """The thread that a choice of agent, model or workspace is for; None for the whole chat."""
        return None if self.is_top_level else self.home.thread

    @property
    def requester(self) -> Requester:
        """The caller, as the one who waits for a job."""
        return Requester(self.place, self.sender.id)

    def require(self, role: Role) -> None:
        if self.role < role:
            raise Refusal("role", role=self.i18n.plain(f"role.{role!s}"))

    def require_approver(self, session: Session, *, askers: Collection[str]) -> None:
        """Raise `Refusal` unless the workspace lets the caller allow what `askers` asked for."""
        person = self.sender.id
        if refusal := approvers.objection(self.tx, session, person, self.role, askers=askers):
            raise refusal

    def attempt(self, act: Callable[[], str], *, once: str | None = None) -> str:
        """Run `act` for its outcome. A refusal or a bug changes nothing, and gets a reply."""
        refusal = Refusal("internal")
        try:
            with self.tx.contained(f"Handling an event in {self.place}", Refusal):
                return act()
        except Refusal as error:
            refusal = error
        return self.refuse(refusal, once=once)

    def refuse(self, refusal: Refusal, *, once: str | None = None) -> str:
        """Tell the caller why they are refused. With the same `once`, a text is posted once."""
        tx, why = self.tx, self._explain(refusal)
        is_private = not refusal.reason.startswith(_NOTHING_TO_DO) and self._sees_private_replies
        if self.change and refusal.reason not in self.change.needless_after:
            failed_changes.report(
                tx, self.place, self.change, why, to=self._quotable, is_private=is_private
            )
        elif once:
            once = f"{once} {why}"
            posts.say(tx, self.place, why, once=once, asker=self.sender.id, is_private=is_private)
        else:
            self.reply(why, is_refusal=True, is_private=is_private)
        return f"refused: {refusal.reason.replace('_', ' ')}"

    def reply(
        self, what: Card | Note | str, *, is_refusal: bool = False, is_private: bool = False
    ) -> None:
        """Answer the caller, in a digest if they flood the chat."""
        if isinstance(what, tuple):
            what = Card(notes=(what,))
        card = Card(text=what) if isinstance(what, str) else what
        digests.reply(
            self.tx,
            self.place,
            self.sender,
            card,
            to=self._quotable,
            is_refusal=is_refusal,
            is_private=is_private and self._sees_private_replies,
        )

    @property
    def _sees_private_replies(self) -> bool:
        """Such a reply is not kept, so the caller must still be looking at its place."""
        if not (message := self.message):
            return self.is_click
        if self.sender.is_bot or (message.is_direct and message.is_visible):
            return False
        is_there = (self.place.chat, self.place.thread) == (message.chat, message.thread)
        return is_there and not (message.is_visible and self.age_of(message) > STILL_LOOKING)

    def age_of(self, message: Message) -> float:
        """A message's age, less the delay that all messages share, which is a clock's error."""
        if not message.sent_at:
            return 0
        ahead = marks.get(self.tx.db, marks.AHEAD + self.place.bot) or 0
        return self.tx.now - ahead - message.sent_at

    @property
    def _quotable(self) -> str | None:
        """What the chat may be shown of the message. A stranger's arguments may be a secret."""
        if not self.message:
            return None
        is_public = self.message.is_visible and self.role > Role.STRANGER
        return self.message.text if is_public else "".join(self.message.text.split()[:1])

    def _explain(self, refusal: Refusal) -> Card:
        key, values = f"refusal.{refusal.reason}", refusal.values
        if isinstance(refusal, Decided):
            return Card(notes=(self.i18n.note(key, **values | {"who": mention(values["who"])}),))
        return Card(text=self.i18n.markdown(key, **values))


def role_for(call: Call, name: str, declared: Role) -> Role:
    """The role that a command needs here. A button with a command's name moves with it."""
    moved = call.bot.command_roles.get(name) or call.tx.config.command_roles.get(name)
    return Role[moved.upper()] if moved else declared
