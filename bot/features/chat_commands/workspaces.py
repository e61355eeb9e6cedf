"""Commands about the code that a session works on. The host does the work, in stored jobs."""

from dataclasses import replace

from bot.base.roles import Role
from bot.base.translations import Markdown, code, one_line
from bot.core import posts
from bot.core.commands import Category, Changes, Needs, Reach, Reply, button, command
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link.environment import FOR_GITHUB, pick
from bot.link.repository import branch_of
from bot.router import pressed_turns, workspace_picker
from bot.router.arguments import Text
from bot.router.call import Call, role_for
from bot.sessions import lifecycle
from bot.sessions.diffs import Diff
from bot.sessions.failures import failure_card, say_failure
from connectors.card import Button, Card
from storage import turns
from storage.tables import Session

DEADLINE = 150.0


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


@command(
    "pr", Category.CHANGES, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.MEMBER, acts=True
)
def pull_request(call: Call, title: Text = "") -> Reply:
    """Push this session's branch and open a pull request."""
    _open_pull_request(call, call.session, one_line(title, 200), None)
    return None


@button("commit_pr", role=Role.GUEST)
def pull_request_this(call: Call, turn_id: str) -> None:
    """As /pr, after committing what is not committed: the card lists those files too."""
    call.require(role_for(call, pull_request.name, pull_request.role))
    _, session = pressed_turns.in_open_session(call, turn_id)
    if turns.unfinished(call.tx.db, session.id):
        raise Refusal("turn_under_way")
    _open_pull_request(call, session, "", session.title or branch_of(session.id))
    call.tx.audit(call.place, call.sender.id, "pull request", turn_id)


def _show_changes(call: Call, session: Session, turn_id: str | None) -> None:
    if call.guest and not _checkout(session).is_private:
        raise Refusal("shared_changes")
    request = link.ShowChanges(session.id, _checkout(session), turn_id)
    schedule(call.tx, Diff(call.place, session.host, request), call.requester)


def _open_pull_request(call: Call, session: Session, title: str, message: str | None) -> None:
    if not (spec := _checkout(session)).is_private:
        raise Refusal("no_branch")
    job = PullRequest(call.place, session.host, session.id, spec, title, message)
    schedule(call.tx, job, call.requester)


def _checkout(session: Session) -> link.WorkspaceSpec:
    if not (spec := lifecycle.checkout_of(session)):
        raise Refusal("no_workspace")
    return spec


class PullRequest(Job, frozen=True, tag="pull_request"):
    place: Place
    host: str
    session: str
    workspace: link.WorkspaceSpec
    title: str
    commit_message: str | None = None

    async def run(self, gateway: Gateway, key: str) -> Completion:
        env = pick(gateway.config.environ, FOR_GITHUB) if self.host == link.LOCAL else {}
        request = link.OpenPullRequest(
            self.session, self.workspace, self.title, env, self.commit_message
        )
        try:
            pushed = await gateway.hosts[self.host].request(key, request, link.Pushed, DEADLINE)
        except link.Failed as error:
            if (failure := error.failure).kind != "uncommitted":
                return say_failure(self.place, failure)
            return lambda tx: self._offer_commit(tx, failure_card(tx, self.place, failure))
        return lambda tx: self._show(tx, pushed)

    def _show(self, tx: Transaction, pushed: link.Pushed) -> None:
        keys = ["repo.pull_request" if pushed.url else "repo.pushed"]
        keys += ["repo.uncommitted"] if pushed.has_uncommitted else []
        values = {"branch": code(pushed.branch), "url": Markdown(pushed.url or "")}
        i18n = tx.i18n(self.place)
        reply = Card(text="\n\n".join(i18n.markdown(key, **values) for key in keys))
        if pushed.has_uncommitted:
            self._offer_commit(tx, reply)
        else:
            posts.say(tx, self.place, reply)

    def _offer_commit(self, tx: Transaction, reply: Card) -> None:
        i18n = tx.i18n(self.place)
        for turn in turns.last_started(tx.db, self.session, limit=1):
            offer = Button(label=i18n.plain("button.pr"), action=f"commit_pr:{turn.id}")
            notes = *reply.notes, i18n.note("repo.commit_first")
            reply = replace(reply, notes=notes, buttons=(offer,))
        posts.say(tx, self.place, reply)
