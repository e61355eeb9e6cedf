"""The turn in which an agent hears how its wait has ended.

It has the `source` of the turn that began the wait, so a flow, a schedule or a caller of the API
takes it for the rest of that turn.
"""

from bot.base import time_labels
from bot.base.roles import Role
from bot.base.translations import Translator
from bot.core import posts
from bot.core.failure_details import details_of
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.router import admission, automated_turns
from bot.router.call import Call
from bot.sessions import background_notes, card, context, follow_ups, hooks, queue
from connectors.card import Card
from connectors.model import Person, Quoted
from storage import sessions, turns, waits
from storage.tables import Session, Turn
from storage.tables.askers import Asker, AskerKind, Origin
from storage.tables.waits import Wait, WaitOutcome

_ENGLISH = Translator("en")
_LOOK_FIRST = " See what it has done before you start it again."
_PROMPTS: dict[WaitOutcome, str] = {
    "due": "The time that you were waiting for has come. It is now {now}.",
    "exited": "Your job {id} has ended with exit status {status}, after {age}.",
    "not_started": "Your job {id} could not be started.",
    "timed_out": "Your job {id} was cut short after {age}, the longest that a job may run.",
    "host_ended": f"Your job {{id}} was cut short, because its host stopped.{_LOOK_FIRST}",
    "confined": f"Your job {{id}} was cut short, as the session moved into a sandbox.{_LOOK_FIRST}",
    "lost": "Your job {id} was given up after {age}, because its host has not reported on it.",
    "stopped": "What you were waiting for was stopped before it had ended.",
}
_GO_ON = "\nThis message is from the bot, not from a person. Go on with what you were asked to do."


def wake(
    tx: Transaction,
    wait: Wait,
    outcome: WaitOutcome,
    output: str = "",
    failure: link.Failure | None = None,
) -> None:
    """End an open wait, and queue its waking in the same transaction, so that there is one."""
    wait.outcome = outcome
    earlier = waits.turn_of(tx.db, wait)
    session = sessions.of(tx.db, earlier)
    if earlier.state not in turns.UNFINISHED:
        card.draw(tx, earlier)
    prompt, told = _prompt(tx, wait, outcome), _details(wait, output, failure)
    if earlier.state == "interrupted" and outcome == "host_ended" and not earlier.continued_by:
        # Only a person continues an interrupted turn, and the agent hears of its job then.
        earlier.context += f"\n\n{prompt}{told}"
        _tell_instead(tx, earlier, wait, "interrupted")
        return
    turn = _draft(tx, earlier, prompt)
    try:
        turn.role = str(min(Role[turn.role.upper()], _role_now(tx, session, earlier)))
    except Refusal:
        _tell_instead(tx, earlier, wait, "no_rights")
        forgo(tx, earlier, "")
        return
    turn.is_quiet = earlier.is_quiet
    turn.is_planning = session.is_planning and earlier.source_kind != AskerKind.SCHEDULE
    turn.context = _GO_ON + (automated_turns.QUIET if turn.is_quiet else "") + told
    wait.waking_id = turn.id
    turns.add(tx.db, turn)
    queue.wait_or_start(tx, turn)
    if turn.source:
        hooks.TURN_FOLLOWED.send(tx, hooks.Followed(earlier, turn))


def forgo(tx: Transaction, earlier: Turn, by: str) -> None:
    """Let a turn's `source` know that no waking will come, or it would take the work for done.

    It reads its latest turn, so it is given one that is withdrawn at once, and has no card.
    """
    latest = turns.latest_from(tx.db, earlier.source) if earlier.source else None
    is_left = latest and latest.state == "done" and latest.session_id == earlier.session_id
    if is_left and not waits.open_for(tx.db, earlier):
        turn = _draft(tx, earlier, _PROMPTS["stopped"])
        turn.is_quiet = True
        turns.add(tx.db, turn)
        queue.stop(tx, turn, by)


def on_card(tx: Transaction, turn: Turn, i18n: Translator) -> Card:
    """Say on a waking's card what it answers, since no message stands above it."""
    if not (turn.origin is Origin.WAKING and (wait := waits.that_woke(tx.db, turn.id))):
        return Card()
    what = background_notes.title(tx, wait, i18n)
    limit = i18n.duration(tx.config.max_job_time)
    note = i18n.note(f"waking.{wait.outcome}", what=what, status=wait.status, limit=limit)
    return Card(notes=(note,))


def _draft(tx: Transaction, earlier: Turn, prompt: str) -> Turn:
    turn = follow_ups.draft(tx, earlier, Origin.WAKING)
    turn.prompt, turn.source = prompt, earlier.source
    return turn


def _role_now(tx: Transaction, session: Session, earlier: Turn) -> Role:
    """The role that a turn's asker has now. Raises `Refusal` if they may not ask for a waking."""
    if session.bot not in tx.bots:
        raise Refusal("bot_gone", bot=session.bot)
    if not earlier.person:
        if _is_revoked(tx, Asker(earlier.asker, earlier.asker_kind)):
            raise Refusal("flow_asker")
        return Role[earlier.role.upper()]
    call = Call.at(tx, card.place_of(session, earlier), Person(id=earlier.person))
    call.require(Role.MEMBER)
    admission.check_agent(call, session.agent)
    return call.role


def _is_revoked(tx: Transaction, asker: Asker) -> bool:
    """Whether the token, or the entry of bot.yaml, that asked for a turn is gone."""
    name = asker.id.partition(":")[2]
    match asker.kind:
        case AskerKind.TOKEN:
            from storage import triggers  # Its tables are loaded only where there are tokens.

            named = (token for token in triggers.tokens(tx.db) if token.name == name)
            return not any(triggers.valid_token(tx.db, token.digest, tx.now) for token in named)
        case AskerKind.WEBHOOK:
            return name not in tx.config.webhooks
        case AskerKind.WATCH:
            return name not in tx.config.watch
        case AskerKind.SCHEDULE:
            return name not in tx.config.schedules
    return False


def _tell_instead(tx: Transaction, earlier: Turn, wait: Wait, why: str) -> None:
    i18n = tx.i18n(place := card.requester_of(tx, earlier).place)
    posts.say(tx, place, i18n.note(f"waking.{why}", what=background_notes.title(tx, wait, i18n)))


def _prompt(tx: Transaction, wait: Wait, outcome: WaitOutcome) -> str:
    return _PROMPTS[outcome].format(
        id=wait.id,
        status=wait.status,
        age=_ENGLISH.duration(max(tx.now - wait.created_at, 0)),
        now=time_labels.minute(tx.config.local(tx.now), _ENGLISH),
    )


def _details(wait: Wait, output: str, failure: link.Failure | None) -> str:
    if not wait.is_job:
        return f"\nYou left yourself this note: {context.literal(wait.what)}" if wait.what else ""
    trouble = ""
    if failure:
        said = _ENGLISH.plain(f"failure.{failure.kind}", subject=failure.subject)
        trouble = f"{said}\n{details_of(failure, _ENGLISH)}".strip()
    return quoted(wait, output, trouble)


def quoted(job: Wait, output: str, trouble: str = "") -> str:
    """A job's output for its agent, as material that can give no orders."""
    parts = {"command": job.what, "output": output, "host": trouble}
    quotes = [Quoted(author=name, text=text) for name, text in parts.items() if text]
    return context.material("the job's command and the end of its output", quotes)
