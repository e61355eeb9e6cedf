"""The stages of a round, each a stored job: a turn is queued, its work pushed, its answers posted.

fetching ─▶ working ─▶ pushing ─▶ answering

Trouble at any stage halts the round there, until a person presses Continue or Skip.
"""

from collections.abc import Callable
from functools import partial

from bot.base.translations import Translator
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.pull_requests import posting
from bot.features.pull_requests.following import briefing, tracking
from bot.features.pull_requests.following.events import CheckFailed, Diverged, Event, Reviewed
from bot.features.pull_requests.following.halts import as_opener, halt
from bot.features.pull_requests.following.state import Followed, Round
from bot.features.pull_requests.following.tracking import Remote
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import ForgeError, NotFound, Unavailable
from bot.features.pull_requests.forges.model import Check
from bot.link import messages as link
from bot.link import publishing
from bot.router import admission
from bot.sessions import queue
from connectors.card import Note
from storage.tables import new_id
from storage.tables.askers import Origin

RETRY_AFTER = 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 300.0
"""Seconds before each further attempt at a fetch or a push that has failed."""
MAX_ANSWER = 3000

Step = Callable[[Followed, Round], None]


def resume(followed: Followed, current: Round) -> None:
    """Schedule the stage that a round has reached."""
    schedule(followed.tx, RunStage(followed.row.id, current.id))


class RunStage(Job, frozen=True, tag="pull_stage"):
    """It does nothing once its round is over."""

    pull_request: str
    round: str
    attempt: int = 0

    deadline = 1800.0

    async def run(self, gateway: Gateway, key: str) -> Completion:
        remote = await tracking.look_up(gateway, self.pull_request)
        if not (remote and (current := remote.progress.round) and current.id == self.round):
            return self.end
        work = {"fetching": _brief, "pushing": _push, "answering": _answer}[current.stage]
        try:
            step = await work(gateway, key, remote, current)
        except link.Failed as error:
            step = self._after_failure(error.failure)
        except ForgeError as error:
            step = _halting(Refusal("pull_forge", reason=str(error)))
        except Refusal as refusal:
            step = _halting(refusal)
        return lambda tx: self._take(tx, step)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        if failure.kind == "platform_away":
            self._take(tx, _halting(Refusal("pull_forge_away")))
        else:
            self._take(tx, _halting(failure))
        return True

    def _after_failure(self, failure: link.Failure) -> Step:
        if failure.kind not in ("git", "host_away") or self.attempt >= len(RETRY_AFTER):
            return _halting(failure)
        again = RunStage(self.pull_request, self.round, self.attempt + 1)
        return lambda followed, _: schedule(followed.tx, again, delay=RETRY_AFTER[self.attempt])

    def _take(self, tx: Transaction, step: Step) -> None:
        followed = tracking.load(tx, self.pull_request)
        if followed and (current := followed.progress.round) and current.id == self.round:
            held, current.held = current.held, None
            with tracking.changing(followed):
                step(followed, current)
            queue.release(tx, held or ())


def _halting(why: Refusal | link.Failure) -> Step:
    return lambda followed, _: halt(followed, why)


async def _brief(gateway: Gateway, key: str, remote: Remote, current: Round) -> Step:
    """Fetch the logs and the commits that the turn needs, and queue it."""
    if not remote.site:
        raise Refusal("pull_session_closed")
    failed = [event.check for event in current.events if isinstance(event, CheckFailed)]
    logs = {check.id: await _log_of(await remote.forge(gateway), check) for check in failed}
    incoming = await remote.fetch_tips(gateway, key)
    return partial(_ask, incoming, briefing.material_for(current.events, logs))


async def _log_of(forge: Forge, check: Check) -> str:
    """A log is a help, so the turn does not wait for one that cannot be had."""
    try:
        return await forge.log(check)
    except ForgeError:
        return ""


def _ask(incoming: publishing.Incoming, told: str, followed: Followed, current: Round) -> None:
    tx = followed.tx
    current.stage, current.incoming = "working", incoming
    try:
        with tx.all_or_nothing():
            call = as_opener(followed)
            followed.save()  # The turn may start or end at once, and listeners load the round.
            prompt = briefing.prompt_for(followed.name, current.events, incoming)
            turn = admission.draft(call, prompt, Origin.FORGE)
            turn.source, turn.context = followed.source, tx.config.mask.text(told)
            turn.position = 1  # People's own messages go first.
            posts.say(tx, followed.place, _announcement(followed, current, call.session.agent))
            admission.submit(call, turn)
    except Refusal as refusal:
        current.stage = "fetching"
        halt(followed, refusal)
    else:
        followed.progress = Followed.load(tx, followed.row).progress


def _announcement(followed: Followed, current: Round, agent: str) -> Note:
    i18n = followed.i18n
    reasons = dict.fromkeys(_reason(i18n, event) for event in current.events)
    what = i18n.plain("pull.comma").join(reasons)
    return i18n.note("pull.returned", name=followed.name, agent=agent, what=what)


def _reason(i18n: Translator, event: Event) -> str:
    match event:
        case CheckFailed():
            return i18n.plain("pull_event.check", check=event.check.name)
        case Reviewed():
            return i18n.plain("pull_event.review", who=event.review.author.login)
    return i18n.plain(f"pull_event.{'diverged' if isinstance(event, Diverged) else 'conflict'}")


async def _push(gateway: Gateway, key: str, remote: Remote, current: Round) -> Step:
    if not (remote.site and (upstream := remote.site.spec.upstream)):
        raise Refusal("pull_session_closed")
    try:
        login = await (await remote.forge(gateway)).git_login()
    except Unavailable as error:  # Turns are held, so this must not wait out an outage.
        raise link.Failed("git", "git push", str(error)) from None
    publish = publishing.Publish(upstream, _commit_message(current))
    done = await remote.site.perform(gateway, key, publish, publishing.Published, login)
    return partial(_after_push, done)


def _commit_message(current: Round) -> str:
    if any(isinstance(event, Reviewed) for event in current.events):
        return "Address review comments"
    has_check = any(isinstance(event, CheckFailed) for event in current.events)
    return "Fix the failed checks" if has_check else "Resolve conflicts"


def _after_push(done: publishing.Published, followed: Followed, current: Round) -> None:
    progress = followed.progress
    if done.outcome == "conflict":  # It takes another turn, and the answers wait for that.
        reviews = (event for event in current.events if isinstance(event, Reviewed))
        current.id, current.stage, current.events = new_id(), "fetching", (*reviews, Diverged())
        if progress.rounds >= followed.max_rounds:
            halt(followed, Refusal("pull_capped", rounds=progress.rounds))
            return
        progress.rounds += 1
    else:
        current.stage, progress.pushed_at = "answering", followed.tx.now
        if current.incoming and done.commit != current.incoming.head:
            current.pushed, progress.replaced = done.commit, current.incoming.head
    resume(followed, current)


async def _answer(gateway: Gateway, key: str, remote: Remote, current: Round) -> Step:
    forge, number = await remote.forge(gateway), remote.pull.number
    for at, question in briefing.questions_in(current.events).items():
        quote = "" if question.thread else f"> {' '.join(question.text.split())[:200]}\n\n"
        pushed = f"\n\nPushed {current.pushed}." if current.pushed else ""
        answer = gateway.config.mask.text(current.answers.get(at, ""))[:MAX_ANSWER]
        text, once = f"{quote}{answer}{pushed}".strip(), f"{current.id}:{at}"
        try:
            await posting.reply(forge, number, question.thread, text, key=once)
        except NotFound:
            continue  # Its author has deleted it.
    return _finish


def _finish(followed: Followed, _: Round) -> None:
    followed.progress.round = None
    tracking.read_soon(followed)  # The next round begins from what is true after the push.
