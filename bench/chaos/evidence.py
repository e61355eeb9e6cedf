"""A history, sorted for the checker's questions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from bench.chaos import digests
from bench.chaos.history import BAD_ITEMS, Blow, History, Message, Place, Post, Span

K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True, slots=True)
class Violation:
    rule: str
    session: str
    detail: str

    @property
    def may_pass(self) -> bool:
        """It is how work that is still under way looks, too."""
        return self.rule in ("unacknowledged", "lost", "left working", "cut short without cause")


def grouped(items: Iterable[V], key: Callable[[V], K]) -> defaultdict[K, list[V]]:
    groups = defaultdict[K, list[V]](list)
    for item in items:
        groups[key(item)].append(item)
    return groups


class Evidence:
    def __init__(self, history: History) -> None:
        self.history = history
        self.jobs = {message.job: message for message in history.messages if message.job}
        self.deeds = grouped(history.deeds, lambda deed: deed.job)
        self.rooms = grouped(history.rooms, lambda room: _job_in(history.rooms[room]))
        self.messages = grouped(history.messages, lambda message: message.place)
        self.outcomes = [
            outcome
            for post in history.posts
            for outcome in (digests.unfold(post, self.jobs) if post.is_digest else [post])
        ]
        """The posts, with each digest replaced by those that it stands for."""
        self.posts = grouped(self.outcomes, self.place_of)
        self.cards = [post for post in self.outcomes if post.is_card and self.session_of(post)]
        self.presses = grouped(history.presses, lambda press: press.post)
        self.killed = grouped((blow for blow in history.blows if blow.pid), lambda blow: blow.pid)
        """By process id, which the system uses again in a long run."""
        self.blows = grouped(history.blows, lambda blow: str(blow.victim))
        self.stops = defaultdict[str, list[Span]](list)
        """By session: every `/stop`, and every press of Stop or Withdraw."""
        for message in history.messages:
            if message.kind == "stop":
                self.stops[message.session].append(message)
        for card in self.cards:
            presses = (
                press for press in self.presses[card.id] if press.label in ("Stop", "Withdraw")
            )
            self.stops[self.session_of(card)].extend(presses)

    def place_of(self, post: Post) -> Place:
        """A group that was born of a message counts as that message's place."""
        birth = self.jobs.get(_job_in(self.history.rooms.get(post.place[0], "")))
        return birth.place if birth else post.place

    def session_of(self, post: Post) -> str:
        return next((message.session for message in self.messages[self.place_of(post)]), "")

    def requests(self, place: Place) -> list[Message]:
        return [message for message in self.messages[place] if message.job]

    def did(self, job: str, what: str) -> int:
        return sum(deed.what == what for deed in self.deeds[job])

    def was_pressed(self, card: Post, *labels: str) -> bool:
        return any(press.label in labels for press in self.presses[card.id])

    def earliest(self, card: Post) -> float:
        """A time before which the card's turn cannot have existed.

        A card does not name its message, but it came after each that was answered above it.
        An entry of a digest does name it, and may be posted long after later ones are answered.
        """
        if named := self.jobs.get(card.job):
            return named.began
        place = self.place_of(card)
        since = min(message.began for message in self.messages[place])
        for above in self.posts[place]:
            if above is card:
                break
            is_own_turn = not any("Added to" in text for text in above.texts)
            is_answer = above.ending == "Done" and above.answers and "continued" not in above.text
            message = self.jobs.get(above.answers[0]) if is_own_turn and is_answer else None
            if message and message.kind == "request":
                since = max(since, message.began)
        return since

    def was_struck(self, victim: str, since: float, until: float | None) -> bool:
        return any(blow.overlaps(since, until) for blow in self.blows[victim])

    def removals(self, session: str) -> list[Blow]:
        """Each time that the session's bot, agent or workspace was taken out of bot.yaml."""
        bots = [blow for blow in self.blows["bots"] if session.startswith(f"{blow.bot} ")]
        parts = {message.part for message in self.history.messages if message.session == session}
        return bots + [blow for part in parts for blow in self.blows[part]]

    def is_flooded(self, place: Place) -> bool:
        return any(message.part == "flood" for message in self.messages.get(place, ()))

    def refused(self, place: Place) -> int:
        """How many requests the bot says that it has refused, because too many were waiting."""
        return sum(post.is_refusal for post in self.posts[place])

    def may_lack(self, place: Place) -> int:
        """How many cards a notice may stand in for."""
        dropped = sum(map(self._was_dropped, self.requests(place)))
        return dropped + sum(post.replaces_card for post in self.posts[place])

    def may_repeat(self, place: Place) -> int:
        """How many messages a digest calls steering. If its turn misses one, it gets a card too."""
        return sum(post.is_folded and post.ending == "Added to" for post in self.posts[place])

    def is_excused(self, message: Message) -> bool:
        """Whether a notice may be the outcome of a request that no card answers."""
        if message.part == "flood":
            unrun = sum(not self.deeds[other.job] for other in self.requests(message.place))
            cut = sum(post.is_cut_short for post in self.posts[message.place])
            return not self.deeds[message.job] and unrun <= self.refused(message.place) + cut
        if message.part in (*BAD_ITEMS, "failing chat"):
            return any(post.replaces_card for post in self.posts[message.place])
        return self._was_dropped(message)

    def _was_dropped(self, message: Message) -> bool:
        """A restore undoes a schedule, and drops what it lists in the chat."""
        if not self.was_struck("backup", message.began, message.ended):
            return False
        words = f"{message.job} ", "Messages that had just arrived"
        notices = (p.text for p in self.posts[message.place[0], None] if "from a backup" in p.text)
        is_listed = any(word in text for text in notices for word in words)
        return is_listed or (message.kind == "schedule" and not self.deeds[message.job])


def _job_in(name: str) -> str:
    found = re.search(r"job\d+", name)
    return found[0] if found else ""
