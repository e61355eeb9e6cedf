"""Holds a turn whose request has links, until the issues and pull requests have been read."""

from dataclasses import replace
from functools import partial

from bot.base.roles import Role
from bot.core import access, posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.pull_requests.starting import branches, material, reading, workspaces
from bot.features.pull_requests.starting.reading import Query, Reading
from bot.features.pull_requests.worksite import Worksite
from bot.link.values import Upstream
from bot.sessions import busy, card, choices, lifecycle, placement, queue, session_config
from connectors.model import Person
from storage import sessions, turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

_OPENERS = Origin.MESSAGE, Origin.BOT, Origin.API
_READERS = (*_OPENERS, Origin.SCHEDULE, Origin.RACE, Origin.GOAL, Origin.WORKFLOW)
"""The links in a webhook's payload, or in what an agent passes on, are not followed."""
_NOT_STARTED = "\nYour checkout is not on that pull request's branch, and lacks its commits."


def hold(tx: Transaction, turn: Turn, *, steers: bool = False) -> bool:
    if turn.is_briefed or turn.origin not in _READERS or not (query := _query_for(tx, turn)):
        return False
    turns.move(tx.db, turn, "preparing")
    schedule(tx, ReadLinks(turn.id, query, steers), card.requester_of(tx, turn))
    card.draw(tx, turn)
    return True


def hold_steering(tx: Transaction, turn: Turn) -> bool:
    return hold(tx, turn, steers=True)


def _query_for(tx: Transaction, turn: Turn) -> Query | None:
    session, found = sessions.of(tx.db, turn), workspaces.links_in(turn.prompt)
    own = session.pull_request if session.pull_request and branches.is_new(tx, session) else None
    if not ((found or own) and (agent := session_config.agent_of(tx.config, session))):
        return None
    opens = _opens(tx, session, turn)
    if not (opens or agent.traits.converses) or _is_later_round(tx, turn):
        return None
    site, home = Worksite.of(tx, session), Place.of(session)
    others = workspaces.candidates(tx, session.agent, turn.asker, besides=site.workspace)
    may_pick = opens and turn.message and not (session.seat or choices.has_workspace(tx, home))
    return Query(
        links=found,
        own=own,
        agent=session.agent,
        site=site,
        others=others if may_pick else (),
        may_read=_may_read(tx, session, turn),
        opens=opens,
    )


def _is_later_round(tx: Transaction, turn: Turn) -> bool:
    """Whether the turn repeats a goal, whose links were read for its first round."""
    if turn.origin is not Origin.GOAL:
        return False
    before = turns.last_started(tx.db, turn.session_id, limit=1)
    return any((one.origin, one.prompt) == (turn.origin, turn.prompt) for one in before)


def _opens(tx: Transaction, session: Session, turn: Turn) -> bool:
    """Whether the turn says where its session starts. No guest may choose what `setup` runs."""
    spec = lifecycle.checkout_of(session)
    is_placed = session.resume or not spec or spec.upstream or spec.start or spec.fork_of
    if is_placed or session.guest or turn.origin not in _OPENERS:
        return False
    return not turns.last_started(tx.db, session.id, limit=1)


def _may_read(tx: Transaction, session: Session, turn: Turn) -> bool:
    if turn.role != str(Role.GUEST):
        return True
    home = Place.of(session)
    theirs = access.rights_of(tx, home, Person(id=turn.asker)).only_workspace
    return session.workspace == (theirs or tx.settings(home).open_workspace)


class ReadLinks(Job, frozen=True, tag="read_links"):
    turn: str
    query: Query
    steers: bool

    deadline = branches.DEADLINE

    async def run(self, gateway: Gateway, key: str) -> Completion:
        return partial(self._release, await reading.read(gateway, key, self.query))

    def _release(self, got: Reading, tx: Transaction) -> None:
        if not (turn := turns.get(tx.db, self.turn)) or turn.state != "preparing":
            return
        if self._still_holds(tx, turn):  # Or else the turn is held again, for a new reading.
            if got.no_sandbox:
                queue.fail(tx, turn, got.no_sandbox)
                return
            turn.is_briefed = True
            _tell(tx, turn, got, may_read=self.query.may_read)
            _place(tx, turn, got, is_picked=got.workspace != self.query.site.workspace)
        queue.release(tx, [turn.id])
        if self.steers:
            busy.on_arrival(tx, turn, "steer")

    def _still_holds(self, tx: Transaction, turn: Turn) -> bool:
        """Meanwhile the request may have been edited or overtaken, or its session moved."""
        query, session = self.query, sessions.of(tx.db, turn)
        now = workspaces.links_in(turn.prompt), _opens(tx, session, turn), session.host
        return now == (query.links, query.opens, query.site.host)


def _tell(tx: Transaction, turn: Turn, got: Reading, *, may_read: bool) -> None:
    """Give the agent its material, and tell it and the person what is missing."""
    place = card.place_of(sessions.of(tx.db, turn), turn)
    i18n, said = tx.i18n(place), []
    for unread in got.unread:
        reason = material.reason_for(i18n, unread.error)
        said.append(i18n.markdown("start.unread", name=unread.name, reason=reason))
        turn.context += material.missing(unread.name, "the forge could not be read")
    if names := ", ".join(got.withheld):
        key = "start.too_many" if may_read else "start.not_for_guests"
        said.append(i18n.markdown(key, names=names, limit=reading.MAX_READ))
        why = "there are too many links" if may_read else "this guest may not read them"
        turn.context += material.missing(names, why)
    turn.context += material.quote(got.pages)
    if said and not turn.is_quiet:
        posts.say(tx, place, "\n\n".join(said))


def _place(tx: Transaction, turn: Turn, got: Reading, *, is_picked: bool) -> None:
    """Put the session in the workspace and on the branch that the links lead to."""
    session = sessions.of(tx.db, turn)
    place = card.place_of(session, turn)
    if is_picked:
        if not (workspace := tx.config.workspaces.get(got.workspace)):
            return
        placement.to_workspace(tx, session, got.workspace, turn.asker)
        lifecycle.set_workspace(session, got.workspace, workspace.spec)
        workspaces.say_picked(tx, place, got.workspace)
    match got.start:
        case name, Upstream() as upstream:
            lifecycle.start_on(tx, session, upstream)
            posts.say(tx, place, branches.announcement(tx, session, upstream, name))
        case name, Exception() as error:
            turn.context += _NOT_STARTED
            said = tx.i18n(place).markdown("start.from_base", name=name)
            why = branches.explanation(tx, place, error)
            posts.say(tx, place, replace(why, text=f"{said}\n\n{why.text}".strip()))
