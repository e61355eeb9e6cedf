"""Commands about the code that a session works on. The host does the work, in stored jobs."""

from bot.base.roles import Role
from bot.base.translations import Markdown, code, one_line
from bot.core import large_files, posts
from bot.core.commands import Category, Changes, Needs, Reach, Reply, button, command
from bot.core.delivery.pending_message import File
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.masking_worker import masked
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link.environment import FOR_GITHUB, pick
from bot.router import workspace_picker
from bot.router.arguments import Text
from bot.router.call import Call
from bot.sessions import lifecycle
from bot.sessions.failures import say_failure
from connectors.card import Card, Quote
from connectors.markdown import fenced

DEADLINE = 150.0
MAX_PATCH_IN_CHAT = 3000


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
    if call.guest and not _checkout(call).is_private:
        raise Refusal("shared_changes")
    request = link.ShowChanges(call.session.id, _checkout(call))
    schedule(call.tx, Diff(call.place, call.session.host, request), call.requester)


@command(
    "pr", Category.CHANGES, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.MEMBER, acts=True
)
def pull_request(call: Call, title: Text = "") -> Reply:
    """Push this session's branch and open a pull request."""
    if not (spec := _checkout(call)).is_private:
        raise Refusal("no_branch")
    session, title = call.session, one_line(title, 200)
    job = PullRequest(call.place, session.host, session.id, spec, title)
    schedule(call.tx, job, call.requester)
    return None


def _checkout(call: Call) -> link.WorkspaceSpec:
    if not (spec := lifecycle.checkout_of(call.session)):
        raise Refusal("no_workspace")
    return spec


class Diff(Job, frozen=True, tag="diff"):
    place: Place
    host: str
    request: link.ShowChanges

    async def run(self, gateway: Gateway, key: str) -> Completion:
        try:
            changes = await gateway.hosts[self.host].request(
                key, self.request, link.Changes, DEADLINE
            )
        except link.Failed as error:
            return say_failure(self.place, error.failure)
        patch = await masked(gateway.config.mask.data, f"{changes.patch}\n".encode())
        await large_files.write_ahead(gateway, patch)
        return lambda tx: self._show(tx, key, changes, File("changes.patch", patch))

    def _show(self, tx: Transaction, key: str, changes: link.Changes, file: File) -> None:
        i18n, limits = tx.i18n(self.place), posts.limits_of(tx, self.place.bot)
        if not changes.patch:
            posts.say(tx, self.place, i18n.markdown("repo.no_changes"))
        elif limits.measure(changes.patch[: MAX_PATCH_IN_CHAT + 1]) <= MAX_PATCH_IN_CHAT:
            title = one_line(changes.summary.rpartition("\n")[2])
            quote = Quote(title=title, body=changes.patch, language="diff")
            posts.say(tx, self.place, Card(quote=quote))
        else:
            note = i18n.note("repo.patch_cut" if changes.is_cut else "repo.patch", name=file.name)
            card = Card(text=fenced(changes.summary), notes=(note,))
            row = posts.show(tx, self.place, key, card)
            posts.attach(tx, self.place, file, after=row, is_masked=True)


class PullRequest(Job, frozen=True, tag="pull_request"):
    place: Place
    host: str
    session: str
    workspace: link.WorkspaceSpec
    title: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        env = pick(gateway.config.environ, FOR_GITHUB) if self.host == link.LOCAL else {}
        request = link.OpenPullRequest(self.session, self.workspace, self.title, env)
        try:
            pushed = await gateway.hosts[self.host].request(key, request, link.Pushed, DEADLINE)
        except link.Failed as error:
            return say_failure(self.place, error.failure)
        return lambda tx: self._show(tx, pushed)

    def _show(self, tx: Transaction, pushed: link.Pushed) -> None:
        keys = ["repo.pull_request" if pushed.url else "repo.pushed"]
        keys += ["repo.uncommitted"] if pushed.has_uncommitted else []
        values = {"branch": code(pushed.branch), "url": Markdown(pushed.url or "")}
        i18n = tx.i18n(self.place)
        posts.say(tx, self.place, "\n\n".join(i18n.markdown(key, **values) for key in keys))
