"""Commands about the code that a session works on. The host does the work, in stored jobs."""

from bot.base.roles import Role
from bot.core.commands import Category, Changes, Needs, Reach, button, command
from bot.core.jobs import schedule
from bot.core.refusals import Refusal
from bot.link import messages as link
from bot.router import pressed_turns, workspace_picker
from bot.router.arguments import Text
from bot.router.call import Call
from bot.sessions import lifecycle
from bot.sessions.diffs import Diff
from storage.tables import Session


@command("repo", Category.AGENT, role=Role.MEMBER, changes=Changes.CHOICE)
def repo(call: Call, name: Text = "") -> None:
    """Pick a workspace, from a list or by name. Another one starts a new session."""
    workspace_picker.offer(call, name)


@button("repo", role=Role.MEMBER, changes="repo")
def pick_this(call: Call, target: str) -> None:
    picker_id, _, number = target.partition(":")
    workspace_picker.click(call, picker_id, int(number))


@command("diff", Category.CHANGES, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.MEMBER)
def diff(call: Call) -> None:
    """Show what has changed in this session's checkout."""
    _show_changes(call, call.session, None)


@button("diff", role=Role.MEMBER)
def diff_this(call: Call, turn_id: str) -> None:
    _, session = pressed_turns.in_open_session(call, turn_id)
    _show_changes(call, session, turn_id)


def _show_changes(call: Call, session: Session, turn_id: str | None) -> None:
    if call.guest and not _checkout(session).is_private:
        raise Refusal("shared_changes")
    request = link.ShowChanges(session.id, _checkout(session), turn_id)
    schedule(call.tx, Diff(call.place, session.host, request), call.requester)


def _checkout(session: Session) -> link.WorkspaceSpec:
    if not (spec := lifecycle.checkout_of(session)):
        raise Refusal("no_workspace")
    return spec
