"""Commands and buttons that answer an agent's requests, now or in advance."""

from typing import Literal

from bot.base.roles import Role
from bot.base.translations import Markdown, bullets, code
from bot.core.commands import Category, Changes, Needs, Reach, Reply, button, command
from bot.core.refusals import Refusal
from bot.link.messages import Permissions
from bot.link.rules import MAX_RULE
from bot.router import modes, questions, verdicts
from bot.router.arguments import BadArguments, Text
from bot.router.call import Call
from bot.sessions import choices, session_config, workspace_rules
from storage.tables import WorkspaceRule


@button("allow", role=Role.MEMBER)
def allow(call: Call, approval: str) -> None:
    verdicts.give(call, approval, "allowed")


@button("allow_turn", role=Role.MEMBER)
def allow_turn(call: Call, approval: str) -> None:
    verdicts.give(call, approval, "turn")


@button("always", role=Role.MEMBER)
def always_allow(call: Call, approval: str) -> None:
    verdicts.give(call, approval, "always")


@button("keep", role=Role.OWNER)
def keep(call: Call, approval: str) -> None:
    verdicts.keep(call, approval)


@button("deny", role=Role.MEMBER)
def deny(call: Call, approval: str) -> None:
    verdicts.give(call, approval, "denied")


@button("answer", role=Role.GUEST)
def answer(call: Call, target: str) -> None:
    question, _, choice = target.partition(":")
    questions.choose(call, question, choice)


@command(
    "mode",
    Category.AGENT,
    role=Role.MEMBER,
    needs=Needs.SESSION,
    reach=Reach.MEMBER,
    changes=Changes.CHOICE,
)
def mode(call: Call, choice: Permissions | None = None) -> Reply:
    """Show or set what this session's agent may do without asking. `auto` is for owners."""
    session, config = call.session, call.tx.config
    if not (agent := session_config.agent_of(config, session)):
        raise Refusal("agent_gone", agent=session.agent)
    if choice:
        modes.require(call, session, agent, choice)
        session.permissions = choice
        session.mode_chosen_over = session_config.configured_mode(config, session, agent)
    return call.i18n.markdown(f"permissions.{session_config.mode_of(config, session, agent)}")


@command("permissions", Category.AGENT, role=Role.MEMBER, reach=Reach.MEMBER, changes=Changes.CHAT)
def permissions(
    call: Call, action: Literal["allow", "deny", "remove"] | None = None, rule: Text = ""
) -> Reply:
    """Show the rules of this workspace and session. An owner can add and remove them."""
    session, tx = call.open_session, call.tx
    chosen = choices.workspace(tx, call.home)
    if not (
        workspace := session_config.workspace_name(tx.config, session)
        if session
        else chosen and chosen[0]
    ):
        raise Refusal("no_workspace")
    if action:
        call.require(Role.OWNER)
        _edit(call, workspace, action, rule.strip("`").strip())
    lasting = session_config.workspace_rules(tx, workspace, session)
    groups = {
        "allow": lasting.allow,
        "deny": lasting.deny,
        "session": session.rules.splitlines() if session else [],
    }
    lines = (
        call.i18n.markdown(f"permissions.{kind}", rules=Markdown(", ".join(map(code, found))))
        for kind, found in groups.items()
        if found
    )
    return bullets(lines) or call.i18n.markdown("permissions.none", workspace=workspace)


def _edit(
    call: Call, workspace: str, action: Literal["allow", "deny", "remove"], rule: str
) -> None:
    db, session = call.tx.db, call.open_session
    if not 0 < len(rule) <= MAX_RULE or "\n" in rule:
        raise BadArguments
    stored = db.get(WorkspaceRule, (workspace, rule))
    if action != "remove":
        workspace_rules.add(call.tx, workspace, action, rule)
    elif stored:
        db.delete(stored)
    elif session and rule in session.rules.splitlines():
        workspace_rules.forget(session, [rule])
    else:
        raise Refusal("no_such_rule")
