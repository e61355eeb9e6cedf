"""A history, sorted for the checker's questions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

from bench.chaos.history import History, Message, Place, Post, Span

K = TypeVar("K")
V = TypeVar("V")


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
        self.posts = grouped(history.posts, self.place_of)
        self.cards = [post for post in history.posts if post.is_card and self.session_of(post)]
        self.presses = grouped(history.presses, lambda press: press.post)
        self.killed = {blow.pid: blow for blow in history.blows if blow.pid}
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
        """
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
        return any(b.victim == victim and b.overlaps(since, until) for b in self.history.blows)


def _job_in(name: str) -> str:
    found = re.search(r"job\d+", name)
    return found[0] if found else ""
