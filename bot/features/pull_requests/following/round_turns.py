"""A round's turn: what it starts with, the tool that it answers with, and what follows its end."""

from typing import Annotated

from msgspec import Meta

from bot.base.codec import decode
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.features.pull_requests.following import briefing, stages, tracking
from bot.features.pull_requests.following.halts import halt
from bot.features.pull_requests.following.state import SOURCE, Followed, Halt, Round
from bot.link import messages as link
from bot.link import rules
from bot.link.publishing import Incoming
from bot.sessions import lifecycle, session_config
from storage import sessions, turns, waits
from storage.tables import Turn

_NO_ANSWER = "The agent has looked at this, and gave no answer."


def incoming_for(tx: Transaction, turn: Turn) -> Incoming | None:
    found = _round_of(tx, turn)
    return found[1].incoming if found else None


@gateway_tool("answer_comment", offered=lambda _tx, _session, turn: turn.source_kind == SOURCE)
def answer_comment(
    use: ToolUse,
    number: int,
    text: Annotated[str, Meta(min_length=1, max_length=stages.MAX_ANSWER)],
) -> str:
    """Answer one numbered comment of the pull request: say what you changed, or why you did not.

    The answer is posted below the comment when your turn has ended and your work is pushed.
    """
    if not (found := _round_of(use.tx, use.turn)):
        raise Refusal("pull_round_over")
    followed, current = found
    if number not in (questions := briefing.questions_in(current.events)):
        raise Refusal("pull_no_such_comment", count=len(questions))
    current.answers[number] = text
    followed.save()
    return f"Recorded. Still unanswered: {sorted(questions.keys() - current.answers) or 'none'}."


def on_turn(tx: Transaction, turn: Turn) -> None:
    """Follow a round's latest turn. A continuation or a fallback has the source of the first."""
    if not (found := _round_of(tx, turn)):
        return
    followed, current = found
    turn = turns.latest_from(tx.db, followed.source) or turn
    with tracking.changing(followed):
        followed.progress.halt = None
        if waits.goes_on(tx.db, turn):
            return
        if turn.state == "done":
            _hand_in(followed, current, turn)
        else:
            agent = sessions.of(tx.db, turn).agent
            halt(followed, Halt(followed.i18n.plain(f"trouble.{turn.state}", agent=agent)))


def hold_turn(tx: Transaction, turn: Turn) -> bool:
    """Keep a session's next turn from changing the checkout while a round's work is pushed."""
    spec = lifecycle.checkout_of(sessions.of(tx.db, turn))
    if not (spec and spec.upstream and (row := tracking.open_for(tx, turn.session_id))):
        return False
    followed = Followed.load(tx, row)
    if not (current := followed.progress.round) or current.held is None:
        return False
    current.held.append(turn.id)
    followed.save()
    return turns.move(tx.db, turn, "preparing")


def _round_of(tx: Transaction, turn: Turn) -> tuple[Followed, Round] | None:
    if turn.source_kind != SOURCE:
        return None
    followed = tracking.load(tx, str(turn.source).split(":")[1])
    if not (followed and followed.source == turn.source and (current := followed.progress.round)):
        return None
    return (followed, current) if current.stage == "working" else None


def _hand_in(followed: Followed, current: Round, turn: Turn) -> None:
    tx, session = followed.tx, sessions.of(followed.tx.db, turn)
    said = decode(turn.result or b"{}", link.Result).text.strip()[: stages.MAX_ANSWER]
    if turns.merged_into(tx.db, turn.id):  # It also answers someone in the chat.
        said = ""
    for number in briefing.questions_in(current.events):
        current.answers.setdefault(number, said or _NO_ANSWER)
    current.stage = "answering" if turn.mode == "read" else "pushing"
    denied = session_config.workspace_rules(tx, followed.row.workspace, session).deny
    if current.stage == "pushing" and (rule := rules.denial(denied, "run", ["git push"])):
        halt(followed, Halt(followed.i18n.plain("pull.push_denied", rule=rule)))
    else:
        current.held = [] if current.stage == "pushing" else None
        stages.resume(followed, current)
