"""A person who has the bot carry one change after another to a merge, and their reviewers."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator

from bench.chaos.forge.history import Change, Event, Kind
from bench.chaos.history import ending_of
from bench.chaos.traffic import Traffic
from bot.testing.forges.simulator import ForgeSimulator
from bot.testing.forges.stage import BOT, READER, REPOSITORY
from bot.testing.forges.world import Pull
from bot.testing.platform import NotAcknowledged, Shown

AGENT, WORKSPACE = "coder", "forged"
MERGED = "pull requests merged"
ASK_AGAIN_AFTER = 2.0
LOOK_EVERY = 0.1
LAST_SEEN = 4


class Contributor:
    def __init__(
        self, traffic: Traffic, forge: ForgeSimulator, tally: Counter[str], numbers: Iterator[int]
    ) -> None:
        self._traffic = traffic
        self._talker = traffic.add("contributor")
        self._forge = forge
        self._tally = tally
        self._numbers = numbers
        self._change: Change | None = None

    async def set_up(self) -> None:
        for setting in (f"/repo {WORKSPACE}", f"/agent {AGENT}"):
            await self._say(setting)

    async def carry(self, change: Change) -> None:
        self._change = change
        await self._have_written(change)
        pull = await self._have_opened(change)
        steps = [self._review, self._fail_check, self._cause_conflict]
        for step in self._talker.random.sample(steps, len(steps)):
            await step(change, pull)
        await self._merge(change, pull)
        change.awaits = ""

    async def rescue(self) -> None:
        """Press Continue on a pull request that has halted, as after a kill of its host."""
        while True:
            for shown in self._shown():
                if "Pull request #" in shown.text and "Continue" in shown.buttons:
                    self._tally["pull requests continued by a person"] += 1
                    await self._press(shown, "Continue")
                    await asyncio.sleep(ASK_AGAIN_AFTER)
            await asyncio.sleep(3 * LOOK_EVERY)

    def look(self) -> None:
        """Note the ends of the bot's latest messages, and the latest card of a pull request."""
        shown = self._shown()
        cards = [it for it in shown[:-LAST_SEEN] if "Pull request #" in it.text]
        if self._change:
            latest = *cards[-1:], *shown[-LAST_SEEN:]
            self._change.last_seen = [f"{it.text[-400:]!r} {it.buttons}" for it in latest]

    async def _have_written(self, change: Change) -> None:
        """Ask again if the turn is cut short."""

        def endings() -> list[str]:
            cards = (s for s in self._shown()[before:] if f"\n{AGENT}" in s.text)
            return [ending for card in cards if (ending := ending_of(card.text))]

        await self._say("/new")
        while True:
            before = len(self._shown())
            await self._say(f"Write {change.name}")
            await _until(endings)
            if "Done" in endings():
                return

    async def _have_opened(self, change: Change) -> Pull:
        """Ask twice at once, and again only when the bot has spoken of a trouble."""

        def opened() -> list[Pull]:
            pulls = pulls_of(self._forge, change)
            return [pull for pull in pulls if cards_of(self._shown(), pull)]

        def has_spoken() -> bool:
            return len(self._shown()) > before

        change.awaits, times = "its pull request", 2
        while not opened():
            before = len(self._shown())
            for _ in range(times):
                await self._say(f"/pr Add {change.name}")
            await _until(lambda: opened() or has_spoken())
            await asyncio.sleep(0 if opened() else ASK_AGAIN_AFTER)
            times = 1
        return opened()[0]

    async def _review(self, change: Change, pull: Pull) -> None:
        """Meanwhile, a reviewer pushes a commit of their own."""
        forge = self._forge
        outsider = self._event(change, "outsider's comment")
        await forge.comment(pull.number, outsider.name, by=READER)
        kinds: tuple[Kind, ...] = "review", "line comment", "line comment"
        review, *on_lines = events = [self._event(change, kind) for kind in kinds]
        comments = [(change.name, line, event.name) for line, event in enumerate(on_lines, 1)]
        await forge.review(pull.number, review.name, comments=comments)
        await asyncio.sleep(self._talker.random.uniform(0, 1.5))
        await forge.push(pull.branch, {f"by-hand-{pull.number}": "A reviewer's own work\n"})
        self._tally["commits pushed by someone else"] += 1
        await self._until_handled(change, pull, events)

    async def _fail_check(self, change: Change, pull: Pull) -> None:
        event = self._event(change, "check")
        await self._forge.check(pull.commit, "test", "failed", f"It lacks {event.name}")
        await self._until_handled(change, pull, [event])

    async def _cause_conflict(self, change: Change, pull: Pull) -> None:
        theirs = await self._forge.push("main", {change.name: "Another\nversion\n"})
        self._tally["conflicts with the base"] += 1
        event = self._event(change, "comment")
        await self._forge.comment(pull.number, event.name)
        await self._until_handled(change, pull, [event])
        change.awaits = "the conflict to be resolved"
        await self._until_head(pull, "merge-base", "--is-ancestor", theirs, "{}")

    async def _merge(self, change: Change, pull: Pull) -> None:
        """The bot never repeats a merge that met an outage, so its person does."""

        def cards() -> list[Shown]:
            return [shown for shown in cards_of(self._shown(), pull) if "Merge" in shown.buttons]

        change.awaits = "the merge"
        while pull.state == "open":
            await _until(lambda: cards() or pull.state != "open")
            change.was_merge_pressed |= bool(cards())
            for card in cards():
                await self._press(card, "Merge")
            await asyncio.sleep(ASK_AGAIN_AFTER)
        await _until(lambda: notices_of(self._shown(), pull))
        self._tally[MERGED] += 1

    async def _until_handled(self, change: Change, pull: Pull, events: list[Event]) -> None:
        for event in events:
            change.awaits = f"the work on {event.name} to be pushed"
            await self._until_head(pull, "cat-file", "-e", f"{{}}:{event.name}")
        change.awaits = "the replies"
        await _until(lambda: all(e.kind == "check" or replies_to(pull, e) for e in events))

    async def _until_head(self, pull: Pull, *command: str) -> None:
        """Wait until this git command succeeds with the head's commit in place of `{}`."""
        tried = ""

        def has_moved() -> bool:
            return pull.commit != tried

        while True:
            await _until(has_moved)
            tried = pull.commit
            if await self._forge.hosting.succeeds(REPOSITORY, *(x.format(tried) for x in command)):
                return

    def _event(self, change: Change, kind: Kind) -> Event:
        change.events.append(event := Event(name=f"event{next(self._numbers)}", kind=kind))
        self._tally[f"forge events: {kind}"] += 1
        return event

    def _shown(self) -> list[Shown]:
        return [shown for shown in self._traffic.stage.shown if shown.chat == self._talker.chat]

    async def _say(self, text: str) -> None:
        await self._traffic.say(self._talker, "setting", text)

    async def _press(self, shown: Shown, label: str) -> None:
        with contextlib.suppress(NotAcknowledged):
            await self._traffic.stage.click(self._talker.person, shown, label)


def pulls_of(forge: ForgeSimulator, change: Change) -> list[Pull]:
    return [pull for pull in forge.world.pulls.values() if pull.title == f"Add {change.name}"]


def cards_of(posts: list[Shown], pull: Pull) -> list[Shown]:
    return [shown for shown in posts if f"Pull request #{pull.number}: " in shown.text]


def notices_of(posts: list[Shown], pull: Pull) -> list[Shown]:
    return [shown for shown in posts if f"#{pull.number} was merged" in shown.text]


def replies_to(pull: Pull, event: Event) -> int:
    """The bot answers below a comment on a line, and quotes any other."""
    below = {note.id for note in pull.notes if note.text == event.name}
    ours = (note for note in pull.notes if note.by == BOT)
    return sum(note.reply_to in below or f"> {event.name}\n" in note.text for note in ours)


async def _until(condition: Callable[[], object]) -> None:
    """It has no deadline, since the checker reports what is still awaited."""
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(LOOK_EVERY)
