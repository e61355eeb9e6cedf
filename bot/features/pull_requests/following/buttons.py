"""The buttons on a pull request's card."""

from bot.base.roles import Role
from bot.core.commands import button
from bot.core.jobs import schedule
from bot.core.refusals import Refusal
from bot.features.pull_requests.following import card, rounds, stages, tracking
from bot.features.pull_requests.following.halts import as_opener
from bot.features.pull_requests.following.merging import Merge, ShowDiff
from bot.features.pull_requests.following.state import Followed
from bot.router import admission
from bot.router.call import Call, role_for
from bot.sessions import follow_ups
from storage import pull_requests, turns


@button("pull_merge", role=Role.GUEST)
def merge(call: Call, target: str) -> None:
    call.require(role_for(call, "merge", Role.MEMBER))
    followed = _pressed(call, target)
    commit = followed.seen.pull.commit
    if not card.offers_merge(followed):
        raise _late(followed)
    if not commit.startswith(target.partition(":")[2]):
        raise Refusal("pull_moved")
    if not (session := followed.session):
        raise Refusal("late_forgotten")
    call.require_approver(session, askers={followed.row.opener})
    with tracking.changing(followed):
        followed.progress.is_merging, followed.progress.decided_by = True, call.sender.id
    schedule(call.tx, Merge(followed.row.id, commit), call.requester)
    call.tx.audit(call.place, call.sender.id, "merge", f"{followed.row.url} at {commit}")


@button("pull_diff", role=Role.MEMBER)
def show_diff(call: Call, target: str) -> None:
    schedule(call.tx, ShowDiff(_pressed(call, target).row.id, call.place), call.requester)


@button("pull_continue", role=Role.MEMBER)
def go_on(call: Call, target: str) -> None:
    followed = _halted(call, target)
    tx, progress, opener = call.tx, followed.progress, as_opener(followed)
    admission.check_agent(call, opener.session.agent)
    if (current := progress.round) and current.stage == "working":
        if not (turn := turns.latest_from(tx.db, followed.source)):
            raise Refusal("late_forgotten")
        admission.check_request(opener, turn.prompt)
        follow_ups.continue_turn(tx, turn, call.sender.id)
        return
    if not (current or followed.max_rounds):
        raise Refusal("pull_no_rounds")
    with tracking.changing(followed):
        progress.halt = None
        if progress.rounds >= followed.max_rounds:
            progress.rounds = int(bool(current))
        if current:
            stages.resume(followed, current)
        else:
            rounds.advance(followed)


@button("pull_skip", role=Role.MEMBER)
def skip(call: Call, target: str) -> None:
    with tracking.changing(followed := _halted(call, target)):
        tracking.abandon_work(followed, call.sender.id)


@button("pull_drop", role=Role.MEMBER)
def stop_following(call: Call, target: str) -> None:
    with tracking.changing(followed := _pressed(call, target)):
        tracking.drop(followed, call.sender.id)
    tracking.read_soon(followed)


def _pressed(call: Call, target: str) -> Followed:
    row = pull_requests.get(call.tx.db, target.partition(":")[0])
    if not row or (row.bot, row.chat) != (call.place.bot, call.place.chat):
        raise Refusal("late_forgotten")
    followed = Followed.load(call.tx, row)
    if row.state != "open":
        raise _late(followed)
    return followed


def _halted(call: Call, target: str) -> Followed:
    if not (followed := _pressed(call, target)).progress.halt:
        raise _late(followed)
    return followed


def _late(followed: Followed) -> Refusal:
    return Refusal("late_flow", state=card.status_of(followed).label)
