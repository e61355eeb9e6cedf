"""Commands for the host. Each follows from what is stored, so none can be lost."""

from msgspec.structs import replace

from bot.base.codec import decode
from bot.base.roles import Role
from bot.core.identities import identity_of
from bot.core.places import Place
from bot.core.tools import offered_to
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link.environment import FOR_GITHUB, pick
from bot.link.peer import Peer
from bot.link.reasons import DENIED_WITH_REASON
from bot.link.receipts import CommitAuthor
from bot.sessions import (
    arrivals,
    budgets,
    confinement,
    hooks,
    next_ids,
    recap,
    resumption,
    session_config,
    skills,
)
from bot.sessions.approval_card import answers_of
from storage import sessions, turns
from storage.tables import Approval, Session, ToolCall, Turn
from storage.tables.askers import Asker, AskerKind, Origin

_ALLOWING = "allowed", "turn", "lapsed", "always", "kept", "covered", "passed"
_REASONS = {
    "denied": "A person denied this. Do not try another way to do it; say what you need instead.",
    "expired": "Nobody answered the request for permission in time, so it was denied.",
}


def host_of(tx: Transaction, turn: Turn) -> Peer:
    return tx.hosts[sessions.of(tx.db, turn).host]


def send(tx: Transaction, turn: Turn, command: link.ToHost) -> None:
    """Send a command to the turn's host after the commit."""
    tx.then(host_of(tx, turn).send, command)


def release(tx: Transaction, session: Session) -> None:
    tx.then(tx.hosts[session.host].send, link.Release(session=session.id))


def start(tx: Transaction, turn: Turn, boot: str) -> link.Start:
    """Build a turn's `Start`. Raises `Failed` if its agent, bot or workspace left bot.yaml."""
    session = tx.db.get_one(Session, turn.session_id)
    agent, bot = session_config.agent_of(tx.config, session), tx.config.all_bots.get(session.bot)
    if not bot:
        raise link.Failed("bot_removed")
    if not (agent and session.checkout):
        raise link.Failed("agent_changed", session.agent)
    if session_config.is_workspace_removed(tx.config, session):
        raise link.Failed("workspace_removed", session.workspace or "")
    confinement.refresh(tx, session)
    workspace, profile = (
        decode(session.checkout, link.WorkspaceSpec),
        tx.hosts.profile(session.host),
    )
    if not (turn.boot or profile.has(session.agent, workspace.name)):
        raise link.Failed("not_on_host", session.host)
    if not turn.boot:
        _keep_guests_apart(tx, session, turn)
    spec, prompt = session_config.agent_spec(tx.config, session.agent, session.host), turn.prompt
    held = _held(tx, turn) if turn.parked_at else []
    steering = turns.merged_into(tx.db, turn.id) if turn.parked_at else []
    if agent.traits.converses:
        persona = tx.settings(Place(session.bot, session.chat)).instructions
        added = (give(tx, session) for give in tx.registry.listeners(hooks.INSTRUCTIONS))
        told = agent.instructions, persona, *added
        instructions = "\n\n".join(filter(None, told)).strip()
        spec = replace(
            spec,
            model=session.model or agent.model,
            effort=session.effort,
            instructions=instructions,
        )
        more = (give(tx, turn, session) for give in tx.registry.listeners(hooks.TURN_CONTEXT))
        prompt = f"{prompt}\n\n{turn.context}{''.join(more)}".strip()
        prompt += resumption.note(tx, turn, held, steering) if turn.parked_at else ""
    is_guest = turn.role == str(Role.GUEST)
    if is_guest and not agent.holds_guests_to(bot.guest_permissions):
        raise link.Failed("mode_refused", bot.guest_permissions)
    name = session_config.workspace_name(tx.config, session)
    lasting = session_config.workspace_rules(tx, name, session)
    allow = *lasting.allow, *session.rules.splitlines()
    allow += session_config.allowance_of(tx, turn).rules
    place = Place(session.bot, session.chat)
    budget_left = budgets.left(tx, place, turn.asker) if agent.traits.converses else {}
    needs_price = "dollars" in budget_left
    command = turn.prompt if turn.origin is Origin.COMMAND else ""
    is_listed = not turn.command or turn.command.lower() in session.commands.split()
    sources = tx.registry.listeners(hooks.TEAMMATES) if workspace.has_clone else ()
    names_uploads = is_guest or workspace.moves_from == "folder"
    pushes_from_here = workspace.sandbox and session.host == link.LOCAL
    fetchers = tx.registry.listeners(hooks.INCOMING) if turn.source else ()
    mode = session_config.mode_for(tx, turn)
    has_servers = agent.traits.converses and not is_guest and mode != "read"
    return link.Start(
        turn=turn.id,
        boot=boot,
        session=session.id,
        prompt=prompt,
        agent=spec,
        workspace=workspace,
        permissions=mode,
        resume=session.resume,
        resume_at=session.resume_at if session.resume else None,
        is_guest=is_guest,
        is_command=turn.origin is Origin.COMMAND,
        command=command,
        is_from_repository=not is_listed,
        is_listening=turn.origin is Origin.AGENT,
        is_fork=session.is_fork,
        recap=arrivals.recap_for(tx, session, workspace),
        planning=_planning(session, turn),
        rules=link.Rules(allow=() if is_guest else allow, deny=lasting.deny),
        patience=link.Patience(
            agent.stall_after,
            agent.retry_after,
            tx.config.idle_after,
            tx.config.max_live,
            tx.config.max_job_time,
        ),
        has_policy=any(has() for has in tx.registry.listeners(hooks.HAS_POLICY)),
        tools=offered_to(tx, session, turn) if agent.traits.converses else (),
        mcp_servers=session_config.mcp_servers(tx.config, name) if has_servers else (),
        budget_left=budget_left,
        needs_price=needs_price,
        prices=tx.config.price_list if needs_price else {},
        private=tuple(map(str, tx.config.own_paths)) if is_guest else (),
        uploads=(turn.id, *turns.with_files(tx.db, session.id)) if names_uploads else (),
        forge_env=pick(tx.config.environ, FOR_GITHUB) if pushes_from_here else {},
        skills=tuple(skills.by_digest(tx, session)) if agent.traits.converses else (),
        author=_author(tx, session, turn),
        next_session=next_ids.reserve(tx, session.host, workspace),
        teammates=tuple(mate for give in sources for mate in give(tx, turn, session)),
        incoming=next(filter(None, (give(tx, turn) for give in fetchers)), None),
        resumption=link.Resumption(
            decided=tuple((approval.digest, decided) for approval, decided in held),
            steered=tuple(message.id for message in steering),
            steps=turns.count_steps(tx.db, turn.id) if turn.parked_at else 0,
        ),
    )


def _author(tx: Transaction, session: Session, turn: Turn) -> CommitAuthor | None:
    name, email = identity_of(tx, session.bot, turn.asker)
    return CommitAuthor.of(name, email) if email and turn.person else None


def _held(tx: Transaction, turn: Turn) -> list[tuple[Approval, link.Decide]]:
    """The requests that a turn was last parked for, with what people decided."""
    asked = turns.approvals(tx.db, turn.id)
    return [(one, decision(one)) for one in asked if one.is_held and one.verdict != "dropped"]


def repeat_answers(tx: Transaction, turn: Turn) -> None:
    """Send all that follows a turn's `Start`. The host ignores what it has had."""
    for approval in turns.approvals(tx.db, turn.id):
        if approval.verdict != "pending":
            send(tx, turn, decision(approval))
    for call in turns.tool_calls(tx.db, turn.id):
        if call.answer is not None:
            send(tx, turn, tool_answer(call))
    for steer in steers(tx, turn).values():
        send(tx, turn, steer)


def _planning(session: Session, turn: Turn) -> link.Planning:
    """An agent may turn to planning by itself only where a member is there to answer its plan."""
    if turn.is_planning:
        return "required"
    return "never" if turn.source or turn.depth or session.goal or session.guest else "allowed"


def _keep_guests_apart(tx: Transaction, session: Session, turn: Turn) -> None:
    """Keep guests out of members' sessions, for turns from before guests had their own."""
    if (turn.asker if turn.role == str(Role.GUEST) else None) != (session.guest or None):
        raise link.Failed("not_own_session")
    if session.guest == sessions.MIXED:
        recap.drop_guests_words(tx, session, turn)
        release(tx, session)


def decision(approval: Approval) -> link.Decide:
    return link.Decide(
        turn=approval.turn_id,
        approval=approval.id,
        allow=approval.verdict in _ALLOWING,
        reason=_reason(approval),
        rule=approval.rule if approval.verdict in ("always", "kept") else None,
        answers=tuple(answers_of(approval)) if approval.verdict == "answered" else (),
        is_passed=approval.verdict == "passed",
    )


def _reason(approval: Approval) -> str:
    is_by_policy = Asker.of_id(approval.decided_by or "").kind is AskerKind.PLUGIN
    if approval.verdict == "denied" and is_by_policy:
        return f"A policy forbids this. Do not try another way to do it. {approval.reason}".strip()
    if approval.reason:
        return f"{DENIED_WITH_REASON}\n{approval.reason}"
    return _REASONS.get(approval.verdict, "")


def steers(tx: Transaction, running: Turn) -> dict[str, link.Steer]:
    """The commands for a turn's steering messages, by message and in order."""
    merged = turns.merged_into(tx.db, running.id)
    return {
        turn.id: link.Steer(
            turn=running.id,
            message=turn.id,
            text=f"{turn.prompt}\n\n{turn.context}".strip(),
            after=before.id if before else None,
        )
        for before, turn in zip((None, *merged), merged, strict=False)
    }


def tool_answer(call: ToolCall) -> link.ToolAnswer:
    return link.ToolAnswer(call.turn_id, call.id, call.answer or "", call.is_error)
