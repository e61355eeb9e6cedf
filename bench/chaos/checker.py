"""Holds a history to the promises. It never sees the product's database, logs or files."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from bench.chaos import timing
from bench.chaos.evidence import Evidence, Violation, grouped
from bench.chaos.history import BAD_ITEMS, Deed, History, Message, Place, Post, ending_of

MAX_FLOOD_NOTICES = 8
"""The first few refusals come one by one, before the bot can know that it is a flood."""

_REPLIES = {
    "stop": ("Stopping.", "Nothing is running here.", "There is no session here."),
    "setting": ("Here a message joins", "the agent here is", "The workspace here is"),
    "schedule": ("Schedule ",),
    "birth": ("This has a group of its own", "I could not make a group"),
}
"""Each message of these kinds gets one such reply."""
_ASIDES = (
    "this group is for your request",
    "the agent is waiting for your approval",
    "and runs late",
    ", after ",
)
"""What else may be said, at most once for each turn or request for permission."""
_LATE_PRESS = "Your press changed nothing"
_REMOVED = {"bots": "This bot", "agents": "session's agent", "workspaces": "session's workspace"}
_RESTORED = "Restored from a backup"
_NOT_FETCHED = "could not be fetched"
_GREETING = "Hello! I put a coding agent to work"


def check(history: History) -> list[Violation]:
    evidence = Evidence(history)
    rules = (_outcomes, _floods, _answers, _endings, _runs, _cut_short, _order, _processes)
    return [
        violation for rule in (*rules, timing.delays, timing.rates) for violation in rule(evidence)
    ]


def _outcomes(evidence: Evidence) -> Iterator[Violation]:
    """In each place, as many cards and replies as it is owed, and nothing else."""
    for message in evidence.history.messages:
        if message.ended is None:
            yield Violation("unacknowledged", message.session, message.text)
        if len(rooms := evidence.rooms[message.job]) > (message.kind == "birth") and message.job:
            yield Violation("duplicate", message.session, f"{message.job} made the groups {rooms}")
    for place in {*evidence.messages, *evidence.posts}:
        yield from _outcomes_in(evidence, place)
    for chat, messages in grouped(
        evidence.history.messages, lambda message: message.place[0]
    ).items():
        if births := sum(message.kind == "birth" for message in messages):
            links = sum(_reply_to(post) == "birth" for post in evidence.posts[chat, None])
            yield from _compare("replies to births", births, links, "", (chat, None))


def _outcomes_in(evidence: Evidence, place: Place) -> Iterator[Violation]:
    messages, posts = evidence.messages[place], evidence.posts[place]
    session = messages[0].session if messages else ""
    cards = [post for post in posts if post.is_card]
    continued = sum(evidence.was_pressed(post, "Continue") for post in cards)
    owed = len(evidence.requests(place)) + continued
    owed -= evidence.refused(place)
    if not owed - evidence.may_lack(place) <= len(cards) <= owed + evidence.may_repeat(place):
        yield from _compare("cards", owed, len(cards), session, place)
    yield from _notices(evidence, place, session)
    replies = Counter(_reply_to(post) for post in posts if not post.is_card)
    for kind in ("stop", "setting", "schedule"):
        count = sum(message.kind == kind for message in messages)
        yield from _compare(f"replies to {kind}", count, replies[kind], session, place)
    others = [
        post.text for post in posts if not (post.is_card or _reply_to(post) or post.is_notice)
    ]
    late = [text for text in others if _LATE_PRESS in text]
    others = [text for text in others if _LATE_PRESS not in text]
    if len(late) > (presses := sum(len(evidence.presses[post.id]) for post in posts)):
        yield Violation(
            "duplicate", session, f"{len(late)} answers to {presses} presses in {place}"
        )
    # A birth that fell back to its message's thread may have got as far as making the group.
    is_abandoned = any(m.kind == "birth" for m in messages) and all(c.place == place for c in cards)
    asides = [*_ASIDES, _GREETING] if is_abandoned else [*_ASIDES]
    asides += [_NOT_FETCHED] if any(m.part == "hanging download" for m in messages) else []
    asides += [_RESTORED] if evidence.blows["restore"] else []
    turns = sum(post.is_card or post.replaces_card or post.is_delayed for post in posts)
    for text, count in Counter(others).items():
        if not any(aside in text for aside in asides):
            yield Violation("stray post", session, f"{text!r} in {place}")
        elif count > (turns if ", after " in text else 1):
            yield Violation("duplicate", session, f"{text!r} is in {place} {count} times")


def _notices(evidence: Evidence, place: Place, session: str) -> Iterator[Violation]:
    """What the platform never takes gets one notice, and only a flood is refused."""
    messages, posts = evidence.messages[place], evidence.posts[place]
    notices = sum(post.is_set_aside for post in posts)
    doomed = sum(message.part in (*BAD_ITEMS, "failing chat") for message in messages)
    if notices > doomed:
        yield Violation("set aside without cause", session, f"{notices} notices in {place}")
    for post in posts:
        if post.is_delayed:
            yield Violation("left working", session, f"{post.id} says {post.text!r}")
    answered = {job for post in posts if post.ending == "Done" for job in post.answers}
    for message in messages:
        if message.part in BAD_ITEMS and message.job in answered and not notices:
            yield Violation("lost", session, f"nothing says that the file of {message.job} failed")
    if evidence.refused(place) and not evidence.is_flooded(place):
        yield Violation("stray post", session, f"a refusal in {place}, where there was no flood")


def _floods(evidence: Evidence) -> Iterator[Violation]:
    """A flood is not answered with a flood, and no digest is posted twice."""
    notices = (post for post in evidence.history.posts if post.is_digest or post.is_refusal)
    for place, posts in grouped(notices, lambda post: post.place).items():
        session = evidence.session_of(posts[0])
        digests = [post.text for post in posts if post.is_digest and "job" in post.text]
        if len(digests) > len({*digests}):
            yield Violation("duplicate", session, f"a digest is in {place} twice")
        if evidence.is_flooded(place) and len(posts) > MAX_FLOOD_NOTICES:
            yield Violation("flood not folded", session, f"{len(posts)} notices in {place}")


def _reply_to(post: Post) -> str | None:
    if _RESTORED in post.text:
        return None
    return next((k for k, words in _REPLIES.items() if any(w in post.text for w in words)), None)


def _compare(what: str, owed: int, found: int, session: str, place: Place) -> Iterator[Violation]:
    if found != owed:
        rule = "lost" if found < owed else "duplicate"
        yield Violation(rule, session, f"{place} is owed {owed} {what}, and has {found}")


def _answers(evidence: Evidence) -> Iterator[Violation]:
    """Each request is answered on one card, or a card of its session says why it is not."""
    showing = Counter(job for card in evidence.history.posts for job in set(card.answers))
    sessions = grouped(evidence.cards, evidence.session_of)
    for job, message in evidence.jobs.items():
        cards = sessions[message.session]
        if showing[job] > 1:
            yield Violation("duplicate", message.session, f"{showing[job]} cards answer {job}")
        elif not (
            showing[job]
            or evidence.is_excused(message)
            or any(_may_have_ended(post, message) for post in cards)
        ):
            yield Violation("lost", message.session, f"nothing answers {job}, or says why not")
    for card in evidence.cards:
        session = evidence.session_of(card)
        if card.ending == "Done" and not (card.answers or "continued job" in card.text):
            yield Violation("lost", session, f"the card {card.id} is done, and has no answer")
        for job in card.answers:
            if job not in evidence.jobs or evidence.jobs[job].session != session:
                yield Violation("stray post", session, f"{job} is answered in another's session")


def _may_have_ended(card: Post, message: Message) -> bool:
    return card.is_cut_short and card.changed_at >= message.began


def _endings(evidence: Evidence) -> Iterator[Violation]:
    """Each card ends once, and in any other way than with its answer only for a cause."""
    for card in evidence.cards:
        session = evidence.session_of(card)
        endings = [ending_of(text) for text in card.texts]
        if not card.ending or {*card.buttons} - {"Continue"}:
            yield Violation("left working", session, f"the card {card.id} says {card.text!r}")
        elif any(a not in (None, "Added to", b) for a, b in pairwise(endings)):
            yield Violation("changed after its end", session, f"the card {card.id}: {endings}")
        elif not _has_cause(evidence, card):
            yield Violation(f"{card.ending.lower()} without cause", session, f"the card {card.id}")


def _has_cause(evidence: Evidence, card: Post) -> bool:
    if card.ending in ("Done", "Added to"):
        return True
    window = evidence.earliest(card), card.changed_at
    if card.ending in ("Interrupted", "Withdrawn") and evidence.was_struck("restore", *window):
        return True
    if card.ending == "Interrupted":
        return evidence.was_struck("host", *window)
    if card.ending == "Failed":
        if "The agent crashed" in card.text:
            return evidence.was_struck("agent", *window)
        if "bot.yaml" in card.text:
            removals = evidence.removals(evidence.session_of(card))
            return any(_REMOVED[x.victim] in card.text and x.overlaps(*window) for x in removals)
        # A host writes to the disk as it starts, and so does a sandbox.
        has_not_started = "does not start" in card.text or "could not be started" in card.text
        return has_not_started and evidence.was_struck("disk", *window)
    return any(span.overlaps(*window) for span in evidence.stops[evidence.session_of(card)])


def _runs(evidence: Evidence) -> Iterator[Violation]:
    """Nothing runs twice, or against a person's word."""
    allowed = {press.job for press in evidence.history.presses if press.label == "Allow"}
    continued = {
        evidence.session_of(c) for c in evidence.cards if evidence.was_pressed(c, "Continue")
    }
    for job, message in evidence.jobs.items():
        begins = [deed for deed in evidence.deeds[job] if deed.what == "begin"]
        is_repeated = not all(is_retry(evidence, *pair) for pair in pairwise(begins))
        if is_repeated or evidence.did(job, "act") > 1:
            yield Violation("ran twice", message.session, job)
        if evidence.did(job, "continue") and message.session not in continued:
            yield Violation("ran twice", message.session, f"nobody continued {job}")
        if message.text.endswith(" ask") and evidence.did(job, "act") and job not in allowed:
            yield Violation("ran unallowed", message.session, job)
    for place, posts in evidence.posts.items():
        requests = evidence.requests(place)
        unrun = sum(not evidence.did(message.job, "begin") for message in requests)
        unrun += sum(evidence.was_pressed(post, "Continue") for post in posts)
        if requests and sum(post.is_card and post.ending == "Withdrawn" for post in posts) > unrun:
            yield Violation("ran unallowed", requests[0].session, f"a withdrawn one in {place}")


def is_retry(evidence: Evidence, first: Deed, second: Deed) -> bool:
    """The one repeat that is meant: its agent was killed, its host was not, and no tool had run."""
    has_acted = any(
        deed.what == "act" and deed.at < second.at for deed in evidence.deeds[first.job]
    )
    is_same_turn = first.host == second.host and first.pid != second.pid
    was_killed = any(blow.overlaps(first.at, second.at) for blow in evidence.killed[first.pid])
    return was_killed and is_same_turn and not has_acted


def _cut_short(evidence: Evidence) -> Iterator[Violation]:
    """An agent finishes what it begins, unless it or its host is killed, or a person stops it."""
    starts = (d for d in evidence.history.deeds if d.what in ("begin", "resume"))
    for session, deeds in grouped(starts, lambda deed: evidence.jobs[deed.job].session).items():
        for deed, until in zip(deeds, [*(deed.at for deed in deeds[1:]), math.inf], strict=True):
            if any(d.what == "finish" and d.pid == deed.pid for d in evidence.deeds[deed.job]):
                continue
            if _was_parked(evidence, deed):
                continue
            since = evidence.jobs[deed.job].began
            causes = (
                *evidence.killed[deed.pid],
                *evidence.killed[deed.host],
                *evidence.stops[session],
                *evidence.blows["restore"],
                *evidence.removals(session),
            )
            if not any(span.overlaps(since, until) for span in causes):
                yield Violation("cut short without cause", session, deed.job)


def _was_parked(evidence: Evidence, start: Deed) -> bool:
    """Whether a schedule's agent made way while it waited for approval, and another went on."""
    message, deeds = evidence.jobs[start.job], evidence.deeds[start.job]
    has_acted = any(deed.what == "act" and deed.pid == start.pid for deed in deeds)
    is_resumed = any(deed.what == "resume" and deed.at > start.at for deed in deeds)
    must_ask = message.kind == "schedule" and message.text.endswith(" ask")
    return must_ask and not has_acted and (is_resumed or _died_resuming(evidence, message))


def _died_resuming(evidence: Evidence, message: Message) -> bool:
    """Whether a parked turn was allowed, and lost its host before its next agent could begin."""
    return any(
        post.ending == "Interrupted"
        and f"Scheduled: {message.job} ask\nAllowed by" in post.text
        and any("(parked)" in text for text in post.texts)
        and _has_cause(evidence, post)
        for post in evidence.history.posts
    )


def _order(evidence: Evidence) -> Iterator[Violation]:
    """What was acknowledged before another was written is begun before it."""
    firsts = dict.fromkeys(deed.job for deed in evidence.history.deeds if deed.what == "begin")
    latest: dict[str, Message] = {}
    for message in (evidence.jobs[job] for job in firsts if evidence.jobs[job].kind == "request"):
        ahead = latest.setdefault(message.session, message)
        if message.ended and message.ended < ahead.began:
            yield Violation("out of order", message.session, f"{ahead.job} before {message.job}")
        elif message.began > ahead.began:
            latest[message.session] = message


def _processes(evidence: Evidence) -> Iterator[Violation]:
    history = evidence.history
    for deed in history.deeds:
        if deed.what == "crowded":
            yield Violation("orphan", "", f"the agent {deed.pid} found its predecessor running")
    yield from (Violation("orphan", "", orphan) for orphan in history.orphans)
    yield from (Violation("ended by itself", "", other) for other in history.exits)
    yield from (Violation("broke a platform's rule", "", refusal) for refusal in history.refusals)
