"""Commands that start a review, a race or a merge, and the buttons on a flow's card."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from bot.base.roles import Role
from bot.config.flows import MAX_ROUNDS
from bot.core.commands import Category, button, command
from bot.core.refusals import Refusal
from bot.features.flows import (
    clicks,
    engine,
    flow_sessions,
    hooks,
    merge,
    race,
    review,
    reviewer,
    session_review,
)
from bot.features.flows.specification import SpecReview
from bot.link.repository import branch_of, session_named_by
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call, role_for
from bot.sessions import chat_history, lifecycle
from storage import flows, sessions
from storage.tables import Session

MAX_BRANCH = 200

# A phone turns two hyphens into a dash, and a Chinese keyboard into two dashes or wide hyphens.
_DASHES = "(?:--|－－|——?|–)"
_OPTION = re.compile(rf"{_DASHES}([A-Za-z]+)(?:[=\s]\s*([^\s,]+(?:,\s*[^\s,]+)*))?\s*")
_OF_REVIEW = "builder", "reviewer", "rounds"
_VALUED = rf"{_DASHES}(?:{'|'.join(_OF_REVIEW)})[=\s]\s*\S+"
_SPEC = rf"(?<![A-Za-z0-9-]){_DASHES}spec(?![A-Za-z0-9_=-])[.,:。，：]?"
_SPEC_FIRST = re.compile(rf"(?P<options>(?:{_VALUED}\s+){{0,3}}){_SPEC}", re.IGNORECASE)
_SPEC_LAST = re.compile(
    rf"(?P<before>(?:{_VALUED}\s+){{0,3}}){_SPEC}(?P<after>(?:\s+{_VALUED}){{0,3}})$", re.IGNORECASE
)
_MAX_TAIL = 500


@command("review", Category.AUTOMATION, role=Role.MEMBER, acts=True)
def start_review(
    call: Call,
    text: Annotated[
        str, Rest("[--spec] [--builder AGENT] [--reviewer AGENT] [--rounds N] [TASK | LINK]")
    ] = "",
) -> None:
    """Review this session's work or a linked pull request, or have a task built and reviewed.

    With `--spec`, nothing is built until you have approved a short specification.
    """
    options, task = review_options(text)
    named = options.pop("reviewer", None)
    if not (task or options):
        session_review.start(call, _session_here(call), quoted_by(call), agent=named)
        return
    listeners = () if options else call.tx.registry.listeners(hooks.TAKES_REVIEW)
    if any(takes(call, task, named) for takes in listeners):
        return
    rounds = options.get("rounds", str(call.tx.config.flows.max_rounds))
    if not task or rounds not in map(str, range(1, MAX_ROUNDS + 1)):
        raise BadArguments
    builder = options.get("builder") or flow_sessions.first_coder(call)
    named = named or reviewer.other_than(call, builder)
    kind = SpecReview if "spec" in options else review.Review
    review.start(
        call, task, quoted_by(call), builder=builder, reviewer=named, rounds=int(rounds), kind=kind
    )


@command("race", Category.AUTOMATION, role=Role.MEMBER, acts=True)
def start_race(call: Call, text: Annotated[str, Rest("[--agents A,B] TASK")]) -> None:
    """Give one task to several agents, compare what they make, and keep one."""
    options, task = take_options(text, "agents")
    if not task:
        raise BadArguments
    named = options.get("agents", "").replace(",", " ").split()
    race.start(
        call, task, quoted_by(call), agents=named or flow_sessions.coders(call)[: race.MAX_ENTRANTS]
    )


@command("merge", Category.CHANGES, role=Role.MEMBER, acts=True)
def start_merge(
    call: Call, text: Annotated[str, Rest("[BRANCH…] [--into BRANCH] [--agent AGENT]")] = ""
) -> None:
    """Merge branches, or this session's, check the result, and land it once you confirm."""
    options: dict[str, str] = {}
    names: list[str] = []
    while text:
        found, text = take_options(text, "into", "agent")
        name, text, *_ = *text.split(maxsplit=1), "", ""
        options |= found
        names += [name.strip("`,")] if name else []
    into = options.get("into", "").strip("`") or None
    for name in (*names, *filter(None, [into])):
        if not (0 < len(name) <= MAX_BRANCH and name.isprintable()) or name.startswith("-"):
            raise Refusal("bad_branch", name=name[:MAX_BRANCH])
    found_in = {name: _session_of(call, name) for name in names} if names else _own_branch(call)
    beside = next(filter(None, found_in.values()), call.open_session)
    if (
        beside
        and len({_repository(session) for session in (beside, *found_in.values()) if session}) > 1
    ):
        raise Refusal("several_repositories")
    branches = [merge.Branch(name=n, session=s.id if s else None) for n, s in found_in.items()]
    merge.start(
        call,
        call.place,
        branches,
        into=into,
        beside=beside,
        agent=options.get("agent"),
        is_target_chosen=bool(into),
    )


@button("flow", role=Role.MEMBER)
def choose(call: Call, target: str) -> None:
    clicks.click(call, "flow", target)


@button("flow_diff", role=Role.GUEST)
def show_diff(call: Call, target: str) -> None:
    call.require(role_for(call, "diff", Role.MEMBER))
    clicks.show_diff(call, target)


@button("merge", role=Role.MEMBER)
def choose_merge(call: Call, target: str) -> None:
    clicks.click(call, "merge", target)


@button("pr", role=Role.MEMBER)
def choose_pull_request(call: Call, target: str) -> None:
    clicks.click(call, "pr", target)


def waiting_for(call: Call) -> Iterator[str]:
    """The first session of each of the caller's flows that waits for a person."""
    for flow in flows.all_open(call.tx.db):
        is_theirs = (flow.bot, flow.asker) == (call.place.bot, call.sender.id)
        if is_theirs and not (run := engine.load(call.tx, flow)).plan.is_running(run):
            yield flow.session_id


def take_options(text: str, *known: str) -> tuple[dict[str, str], str]:
    options = {}
    while found := _OPTION.match(text):
        if found[1].lower() not in known or not found[2]:
            raise BadArguments
        options[found[1].lower()], text = found[2].removeprefix("@"), text[found.end() :]
    return options, text


def review_options(text: str) -> tuple[dict[str, str], str]:
    """`--spec` counts among the options before the task or after it. Inside, it is a word of it."""
    if found := _SPEC_FIRST.match(text):
        text = found["options"] + text[found.end() :].lstrip()
    elif found := _SPEC_LAST.search(text, max(len(text) - _MAX_TAIL, 0)):
        text = f"{found['before']}{found['after'].strip()} {text[: found.start()]}".strip()
    options, task = take_options(text, *_OF_REVIEW)
    return options | ({"spec": ""} if found else {}), task


def quoted_by(call: Call) -> str:
    message = call.message
    if message and (message.attachments or (message.unfetched and not message.only_links)):
        raise Refusal("flow_files")
    quoted = message.quoted if message else ()
    return chat_history.of_quotes(call.tx, call.place, "what the task quotes or forwards", quoted)


def _session_here(call: Call) -> Session:
    """A chat whose sessions live in threads may also have one of its own, from before."""
    whole_chat = call.living_at(replace(call.home, thread=None)) if call.is_top_level else call
    if not (session := call.open_session or whole_chat.open_session):
        raise Refusal("nothing_to_review")
    return session


def _own_branch(call: Call) -> dict[str, Session | None]:
    if not call.open_session:
        raise BadArguments
    if not ((spec := lifecycle.checkout_of(call.session)) and spec.is_private):
        raise Refusal("no_branch")
    return {branch_of(call.session.id): call.session}


def _session_of(call: Call, branch: str) -> Session | None:
    """The session of this chat that has this branch. A sandboxed one has it in its clone alone."""
    if not (prefix := session_named_by(branch)):
        return None
    found = sessions.in_chat(call.tx.db, call.place.bot, call.place.chat, limit=1, prefix=prefix)
    return found[0] if found and found[0].checkout and _may_see(call, found[0]) else None


def _may_see(call: Call, session: Session) -> bool:
    return call.owns(session) or not call.guest


def _repository(session: Session) -> tuple[str, str | None]:
    spec = lifecycle.checkout_of(session)
    return session.host, spec.path if spec else None
