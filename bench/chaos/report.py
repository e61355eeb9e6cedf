"""What a history holds in numbers, and the story of a session that went wrong."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from bench.chaos import timing
from bench.chaos.checker import is_retry
from bench.chaos.evidence import Evidence, Violation
from bench.chaos.history import History

EXPECTED = (
    *(f"messages: {kind}" for kind in ("request", "birth", "schedule", "stop")),
    *(f"presses: {label}" for label in ("Allow", "Deny", "Stop")),
    *(f"cards: {ending}" for ending in ("Done", "Stopped", "Interrupted")),
    *("groups made", "steering messages answered", "turns done across a kill of the gateway"),
    *("events repeated", "events reordered", "sockets dropped", "sockets left half open"),
    "events delivered again for want of an acknowledgement",
)
LASTING = ("notices of something set aside", "requests refused in a flood", "requests: bystander")
MAX_LINES = 60


def count(history: History) -> Counter[str]:
    evidence = Evidence(history)
    heard = [message for message in history.messages if message.ended and message.kind != "chatter"]
    figures = Counter(f"messages: {message.kind}" for message in heard)
    figures.update(f"presses: {press.label}" for press in history.presses)
    figures.update(f"cards: {post.ending}" for post in evidence.cards)
    figures.update(f"requests: {message.part}" for message in heard if message.job)
    figures["notices of something set aside"] = sum(post.is_set_aside for post in history.posts)
    figures["requests refused in a flood"] = sum(post.is_refusal for post in evidence.outcomes)
    figures["digests"] = sum(post.is_digest for post in history.posts)
    for post, seconds in timing.waits_in_calms(evidence):
        whose = "a flood's" if evidence.is_flooded(post.place) else "an"
        name = f"most seconds from the last fault to {whose} outcome"
        figures[name] = max(figures[name], math.ceil(seconds))
    waits = (math.ceil(seconds) for _, seconds in timing.waits_of_bystanders(evidence))
    figures["most seconds that a bystander waited"] = max(waits, default=0)
    figures["messages"] = len(heard)
    figures["kills"] = sum(map(len, evidence.killed.values()))
    figures["groups made"] = len(history.rooms)
    figures["births that fell back to a thread"] = sum(
        "I could not make a group" in post.text for post in history.posts
    )
    for card in evidence.cards:
        figures["steering messages answered"] += max(len({*card.answers}) - 1, 0)
        if card.ending == "Done" and card.answers and (deeds := evidence.deeds[card.answers[0]]):
            kills = (blow for blow in history.blows if blow.victim == "gateway")
            is_across = any(deeds[0].at < blow.began < deeds[-1].at for blow in kills)
            figures["turns done across a kill of the gateway"] += is_across
    for deeds in evidence.deeds.values():
        begins = pairwise(deed for deed in deeds if deed.what == "begin")
        retries = sum(is_retry(evidence, *pair) for pair in begins)
        figures["prompts repeated after their agent's kill"] += retries
    return figures


def story(history: History, violation: Violation) -> Iterator[str]:
    """What happened in the session, around the first message or card that the violation names."""
    evidence = Evidence(history)
    mine = [message for message in history.messages if message.session == violation.session]
    if not mine:
        return
    events = [(m.began, f"written {m.text!r} in {m.place}") for m in mine]
    events += [(m.ended, f"acknowledged {m.text!r}") for m in mine if m.ended]
    events += [
        (deed.at, f"agent {deed.pid} of host {deed.host}: {deed.what} {deed.job}")
        for message in mine
        for deed in (evidence.deeds[message.job] if message.job else ())
    ]
    for post in history.posts:
        if evidence.session_of(post) == violation.session:
            events.append(
                (post.changed_at, f"shown {post.id} in {post.place}: {post.text[:300]!r}")
            )
            events += [
                (p.began, f"pressed {p.label} on {p.post}") for p in evidence.presses[post.id]
            ]
    events += [(b.began, f"FAULT {b.victim} {b.pid or ''}") for b in history.blows]
    events.sort()
    names = {*_words(violation.detail)} & {
        *evidence.jobs,
        *(post.id for post in history.posts),
        *(message.place[1] for message in mine),
    }
    first = next((n for n, (_, line) in enumerate(events) if names & {*_words(line)}), len(events))
    for at, line in events[max(first - MAX_LINES // 2, 0) :][:MAX_LINES]:
        yield f"{at - history.messages[0].began:8.2f}  {line}"


def _words(text: str) -> list[str]:
    return [word.strip("'(),:") for word in text.split()]
