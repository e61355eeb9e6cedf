"""The command, the buttons and the agents' tool for scheduled tasks."""

from typing import Annotated, cast, get_args

from msgspec import Meta

from bot.base.roles import Role
from bot.core import jobs, posts
from bot.core.commands import Category, Reach, Reply, button, command
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.features.schedules import allowances, answers, cards, changes, requests, runs
from bot.features.schedules.cards import ListView
from bot.link.messages import Permissions
from bot.link.rules import MAX_RULE
from bot.router import late_presses
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call, role_for
from bot.sessions.card import requester_of
from storage import schedules
from storage.tables import new_id
from storage.tables.schedules import Schedule

_CHANGES = {
    "pause": changes.pause,
    "resume": changes.resume,
    "run": runs.run_now,
    "delete": changes.delete,
}
_RULE_CHANGES = {"allow": allowances.allow, "disallow": allowances.disallow}
_ANSWERS = ("confirm", "ask", "discard")
_VERBS = {verb: verb for verb in ("list", "show", "mode", *_ANSWERS, *_CHANGES, *_RULE_CHANGES)}
_VERBS |= {"ls": "list", "remove": "delete", "cancel": "delete"}
_VERBS |= {"列表": "list", "暂停": "pause", "恢复": "resume", "运行": "run", "删除": "delete"}
_VERBS |= {"查看": "show", "模式": "mode", "允许": "allow", "不允许": "disallow"}
_VERBS |= {"确认": "confirm", "確認": "confirm", "放弃": "discard", "取消": "delete"}
_USAGE = (
    "[quiet] [fresh|same] WHEN TASK | confirm [ID] [N] | ask|discard [ID] | "
    "list [all] | show ID | mode ID MODE | allow|disallow ID RULE"
)


@command("schedule", Category.AUTOMATION, role=Role.MEMBER, reach=Reach.REQUEST, acts=True)
def schedule(call: Call, text: Annotated[str, Rest(_USAGE)]) -> Reply:
    """Run a task later or repeatedly, as in `/schedule every weekday at 9:30 check the build`."""
    assert call.message
    word, *rest = text.lower().split()
    verb = _VERBS.get(word)
    if (verb in _ANSWERS and len(rest) <= 2) or (verb == "delete" and not rest):
        return answers.take_typed(call, "discard" if verb == "delete" else str(verb), rest)
    match verb, rest:
        case None | "ask" | "confirm", _ if word != "help":  # A task may begin with those two.
            _request(call, text)
        case "list", [] | ["all" | "全部"]:
            if rest and not call.message.is_direct:
                raise Refusal("only_in_direct")
            _show(call, ListView(new_id(), is_of_all_chats=bool(rest)))
        case "show", [name]:
            _show_one(call, _named(call, name), new_id())
        case "mode", [name, mode] if mode in get_args(Permissions):
            _choose_mode(call, found := _named(call, name), mode)
            _show_one(call, found, new_id())
        case str(verb), [name, _, *_] if verb in _RULE_CHANGES:
            _change_rule(call, verb, found := _named(call, name), text.split(maxsplit=2)[2])
            _show_one(call, found, new_id())
        case str(verb), [name] if verb in _CHANGES:
            return _change(call, verb, _named(call, name))
        case _:
            raise BadArguments
    return None


@button("schedule", role=Role.MEMBER)
def press(call: Call, target: str) -> Reply:
    verb, schedule_id, view = target.split(":")
    found = call.tx.db.get(Schedule, schedule_id)
    reply = None
    if late := verb and _late(call, verb, schedule_id, found):
        if not view:
            raise late
        call.refuse(late)  # Not raised, so that the list is still brought up to date.
    elif found:
        reply = _change(call, verb, found)
    if view:
        _show(call, ListView.parse(view))
    # A list, a confirmation and a run's card show the change themselves.
    return None if view or verb in ("delete", "run") else reply


@button("schedule_mode", role=Role.MEMBER)
def press_mode(call: Call, target: str) -> None:
    mode, schedule_id, view_id = target.split(":")
    call.require(role_for(call, "schedule", Role.MEMBER))
    if not (found := call.tx.db.get(Schedule, schedule_id)):
        raise Refusal("no_such_schedule")
    _choose_mode(call, found, mode)
    if view_id:
        _show_one(call, found, view_id)


@gateway_tool("schedule", posts=True)
def schedule_for_agent(
    use: ToolUse,
    when: Annotated[str, Meta(min_length=1, max_length=200)],
    task: Annotated[str, Meta(min_length=1, max_length=10_000)],
    quiet: bool = False,
    guess: bool = False,
) -> None:
    """Have a task sent to you later, in this conversation, when someone asks for that.

    Use this, and no timer of your own: only this outlives your process. `when` is such as
    "in 1 hour", "tomorrow 9am", "2030-03-04 14:00", "every weekday at 9:30" or five-field cron,
    in the asker's time zone unless it names one. Write `task` so that it can be understood alone.
    A `quiet` run posts only if it has something to report. Set `guess` if the person left the
    time open, as with "end of day", and you chose it: they then confirm it on a card.
    """
    call = requests.caller_of(use.tx, use.turn, use.session, use.place)
    call.require(role_for(call, "schedule", Role.MEMBER))
    job = requests.CreateFromTool(
        use.call, use.turn.id, use.place, call.sender.id, when, task, quiet, guess
    )
    jobs.schedule(use.tx, job, requester_of(use.tx, use.turn))


def _request(call: Call, text: str) -> None:
    assert call.message
    if call.message.attachments:
        raise Refusal("schedule_with_files")
    job = requests.CreateFromCommand(call.place.bot, call.message, text, call.tx.now)
    jobs.schedule(call.tx, job, call.requester, holds=True)


def _late(call: Call, verb: str, schedule_id: str, found: Schedule | None) -> Refusal | None:
    """A refusal, if someone else has already done what this press would do."""
    if not found:
        done, otherwise = "deleted", "no_such_schedule"
    elif verb == "pause" and found.paused_for:
        done, otherwise = "paused", "late_schedule_is_paused"
    elif verb == "resume" and found.next_at:
        done, otherwise = "resumed", "late_schedule_is_on"
    else:
        return None
    subject, reason = schedule_id[: cards.SHORT_ID], f"late_schedule_{done}"
    return late_presses.from_audit(call, f"schedule {done}", subject, reason) or Refusal(otherwise)


def _check_allowed(call: Call, verb: str, schedule: Schedule) -> None:
    """Check who may act. Any member may pause; the rest is for the author or an owner."""
    if verb != "pause" and call.sender.id != schedule.author and call.role < Role.OWNER:
        raise Refusal("not_your_schedule")
    if verb in ("resume", "run") and not changes.has_rights(call.tx, schedule):
        raise Refusal("author_has_no_rights")
    if verb in ("pause", "resume") and schedule.is_over:
        raise Refusal("schedule_is_over")
    if verb == "run" and runs.is_running(call.tx, schedule):
        raise Refusal("schedule_is_running")
    if verb == "delete" and schedule.name:
        raise Refusal("schedule_is_declared")


def _change(call: Call, verb: str, schedule: Schedule) -> Reply:
    _check_allowed(call, verb, schedule)
    _CHANGES[verb](call.tx, schedule, call.sender.id)
    return call.i18n.markdown(f"schedule.did_{verb}", task=cards.title(schedule))


def _choose_mode(call: Call, schedule: Schedule, mode: str) -> None:
    allowances.choose_mode(call, schedule, cast(Permissions, mode))
    changes.audit(call.tx, schedule, call.sender.id, "mode", mode)
    changes.redraw(call.tx, schedule)


def _change_rule(call: Call, verb: str, schedule: Schedule, typed: str) -> None:
    rule = typed.strip().strip("`").strip()
    if not (0 < len(rule) <= MAX_RULE and rule.isprintable()):
        raise BadArguments
    _RULE_CHANGES[verb](call, schedule, rule)
    changes.audit(call.tx, schedule, call.sender.id, verb, rule)
    changes.redraw(call.tx, schedule)


def _visible(call: Call, *, in_all_chats: bool) -> list[Schedule]:
    db, place = call.tx.db, call.place
    if not in_all_chats:
        return schedules.of_bot(db, place.bot, chat=place.chat)
    return schedules.of_bot(
        db, place.bot, author=None if call.role == Role.OWNER else call.sender.id
    )


def _named(call: Call, name: str) -> Schedule:
    """Find a schedule by its key in bot.yaml, or by its id as the cards show it."""
    name = name.strip("`")
    known = *_visible(call, in_all_chats=False), *_visible(call, in_all_chats=True)
    found = {
        schedule.id: schedule
        for schedule in known
        if name in (schedule.id[: cards.SHORT_ID], (schedule.name or "").lower() or None)
    }
    if len(found) != 1:
        raise Refusal("no_such_schedule")
    return found.popitem()[1]


def _show_one(call: Call, schedule: Schedule, view_id: str) -> None:
    card = cards.confirmation(call.tx, schedule, call.i18n, view_id)
    posts.show(call.tx, call.place, ListView(view_id).key, card)


def _show(call: Call, view: ListView) -> None:
    found = _visible(call, in_all_chats=view.is_of_all_chats)
    posts.show(call.tx, call.place, view.key, cards.listing(call.tx, found, view, call.i18n))
