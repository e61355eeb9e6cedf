"""The host's part in a pull request, with real git, in a worktree and in a sandboxed clone."""

import itertools

import pytest
from msgspec.structs import replace

from bot.host.remote import fetching
from bot.host.repository import changes, incoming, outlines, pull_requests
from bot.host.sessions.asides import unreported
from bot.host.turns.turn import Turn
from bot.host.workspaces.checkouts import Checkouts
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.link.publishing import Fetch, GitLogin, Incoming, Outline, Publish
from bot.testing.parts import require_bubblewrap

pytestmark = pytest.mark.platforms("slack")

BRANCH = "crewline/fix-it"
both = pytest.mark.parametrize("session", ["worktree", "clone"], indirect=True)


class Session:
    def __init__(self, paths, spec):
        self.paths, self.spec, self.login, self.id = paths, spec, None, "7c1d02aa00000000"
        self.checkouts, self.requests = Checkouts(), map(str, itertools.count())

    @property
    def workspace(self):
        return Workspace(self.paths, self.id, self.spec)

    def configure(self, **values):
        self.spec = replace(self.spec, **values)

    async def run(self, script):
        await self.checkouts.make(self.workspace)
        return await self.workspace.git.run("sh", "-ec", script, kind="exit", what=script)

    async def publish(self, request=None, **more):
        action = Publish(self.spec.upstream, "The rest", **more)
        source, request = await self.workspace.trusted_source(), request or next(self.requests)
        published = await pull_requests.publish(source, self.workspace, action, self.login, request)
        return published.outcome

    async def outline(self, commit=None):
        source = await self.workspace.trusted_source()
        return await outlines.outline(source, self.workspace, Outline(commit), self.login)

    async def fetch(self, *refs, url=None):
        source, session = await self.workspace.trusted_source(), self.workspace.session
        return (await fetching.fetch(source, session, Fetch(refs, url), self.login)).commits

    async def take_in(self, commits=None):
        commits = commits or await self.fetch(f"refs/heads/{BRANCH}", "refs/heads/main")
        return await incoming.take_in(self.workspace, self.workspace.site(), Incoming(*commits))

    async def prepare_to_read(self):
        agent = link.AgentSpec("command", (), {}, {})
        turn = Turn(link.Start("", "", self.id, "", agent, self.spec, "read"), unreported)
        await self.checkouts.prepare(self.workspace, turn)

    async def is_removed_by_closing(self):
        return not await self.checkouts.remove(self.workspace, "closing", discards=False)


@pytest.fixture
def session(request, chat, origin, workspace, tmp_path, monkeypatch):
    for name in ("HOME", "PATH"):
        monkeypatch.setenv(name, chat.gateway.environ[name])
    (paths := HostPaths(tmp_path / "state")).processes.mkdir(parents=True)
    spec = link.WorkspaceSpec(
        str(workspace), worktrees=True, upstream=link.Upstream(BRANCH, "main")
    )
    if getattr(request, "param", "worktree") == "clone":
        require_bubblewrap()
        spec = replace(spec, sandbox=link.Sandbox((), (str(workspace),)), has_clone=True)
    return Session(paths, spec)


@pytest.fixture
def colleague(git, origin):
    """Commits files on a branch of the remote's, perhaps in place of its last commit."""

    def commit(files, *, branch=BRANCH, force=False):
        git(
            origin,
            "switch",
            "-q",
            *(() if git(origin, "branch", "-l", branch) else ("-c",)),
            branch,
        )
        if force:
            git(origin, "reset", "-q", "--hard", "HEAD~")
        for name, text in files.items():
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            (origin / name).write_text(f"{text}\n")
        git(origin, "add", "-f", ".")
        git(origin, "commit", "-qm", "Theirs")
        made = git(origin, "rev-parse", "HEAD")
        git(origin, "switch", "-q", "main")
        return made

    return commit


@pytest.fixture
def pushed(git, origin):
    """The names of the files that the remote's branch has besides the first ones."""
    return lambda: (
        {*git(origin, "ls-tree", "--name-only", BRANCH).split()} - {".gitignore", "readme"}
    )


def committing(name, text="mine"):
    return f"echo {text} > {name}; git add {name}; git commit -qm 'Add {name}'"


async def failure_of(doing):
    with pytest.raises(link.Failed) as raised:
        await doing
    return raised.value.failure


@both
async def test_what_is_left_is_outlined_and_published_without_our_own_files(
    session, git, origin, workspace, colleague, pushed
):
    (workspace / "keys").write_text("secret")
    session.configure(copy=("keys",), setup="echo made > made; echo set-up >> readme")
    await session.run("echo changed >> keys")
    assert (await failure_of(session.outline())).kind == "no_commits"
    assert (await failure_of(session.publish())).kind == "no_commits"
    colleague({".github/PULL_REQUEST_TEMPLATE.md": "## Why"}, branch="main")
    message = "-m 'Add one' -m 'A reason.' -m 'Crewline-Turn: 1'"
    await session.run(
        f"echo 1 > one; git add one; git commit -q {message}; echo 2 > 二; git add keys"
    )

    before = await session.run("git status --porcelain")
    found = await session.outline()
    assert (found.target, found.messages) == ("main", ("Add one\n\nA reason.",))
    assert (found.files, found.template, found.has_uncommitted) == (("one", "二"), "## Why", True)
    assert "+2" in found.patch
    assert "2 files changed" in found.stat
    assert await session.run("git status --porcelain") == before

    assert [await session.publish(key) for key in "aab"] == ["pushed", "pushed", "up_to_date"]
    assert (
        git(origin, "-c", "core.quotePath=no", "diff", "--name-only", f"main...{BRANCH}")
        == "one\n二"
    )
    assert (await session.outline(git(origin, "rev-parse", BRANCH))).files == ("one", "二")
    git(origin, "branch", "-D", BRANCH)
    assert await session.publish() == "pushed"
    assert "one" in pushed()

    session.configure(fork_of=session.id)
    session.id = "0" * 16
    assert await session.run("cat keys") == "secretchanged"
    assert not (await session.outline()).has_uncommitted


@both
async def test_only_our_own_commits_are_ever_replaced(session, git, origin, colleague, pushed):
    await session.run(f"{committing('one')}; {committing('slip')}")
    await session.publish()
    await session.run("git mv slip two; git commit -q --amend -m 'Add two'")
    assert await session.take_in() == ""
    assert await session.publish() == "pushed"
    assert git(origin, "log", "--format=%s", BRANCH) == "Add two\nAdd one\nFirst"

    theirs = colleague({"theirs": "theirs"})
    assert await session.publish() == "up_to_date"
    await session.run("git mv two three; git commit -q --amend -m 'Add three'")
    head = await session.run("git rev-parse HEAD")
    assert [await session.publish(), await session.publish()] == ["pushed", "up_to_date"]
    assert pushed() == {"one", "three", "theirs"}
    assert theirs in git(origin, "rev-list", BRANCH)
    assert await session.run("git rev-parse HEAD; ls") == f"{head}\none\nreadme\nthree"

    theirs = colleague({"one": "theirs"})
    await session.run("echo again > one")
    assert await session.publish() == "conflict"
    for _ in range(2):
        assert "merge is in progress, with conflicts in one" in await session.take_in()
    assert (await failure_of(session.publish())).kind == "unfinished_merge"
    assert git(origin, "rev-parse", BRANCH) == theirs
    await session.run("echo both > one")
    assert await session.publish() == "pushed"
    assert git(origin, "rev-parse", f"{BRANCH}^2") == theirs


@both
async def test_a_forced_push_is_not_undone(session, git, origin, colleague, pushed):
    await session.run(committing("one"))
    await session.publish()
    outdated = await session.fetch(BRANCH, "main")
    await session.run(committing("leak"))
    await session.publish()
    assert await session.take_in(outdated) == ""
    theirs = colleague({"theirs": "theirs"}, force=True)
    await session.run(f"{committing('two')}; echo unsaved > three")
    assert await session.publish() == "conflict"
    assert git(origin, "rev-parse", BRANCH) == theirs
    assert "force-pushed" in await session.take_in()
    assert await session.publish() == "pushed"
    assert pushed() == {"one", "theirs", "two", "three"}
    assert "leak" not in git(origin, "log", "--format=%s", BRANCH)


async def test_a_push_whose_answer_was_lost_is_still_ours(session, git, origin, monkeypatch):
    await session.run(committing("one"))
    hook = origin / ".git/hooks/post-receive"
    hook.write_text('#!/bin/sh\nrm "$0"; kill -9 $PPID\n')
    hook.chmod(0o755)
    assert await session.publish("first") == "pushed"
    assert not hook.exists()
    assert await session.publish("first") == "pushed"
    await session.run("git commit -q --amend -m Amended")
    await session.publish()
    assert git(origin, "log", "--format=%s", BRANCH) == "Amended\nFirst"


async def test_another_branch_adds_to_what_was_pushed_unless_it_is_the_users(
    session, git, workspace, pushed
):
    await session.run(committing("one"))
    await session.publish()
    await session.run(f"git switch -qc side origin/main; {committing('two')}")
    await session.publish()
    git(workspace, "switch", "-qc", "private")
    (workspace / "private").touch()
    git(workspace, "add", ".")
    git(workspace, "commit", "-qm", "Private")
    git(workspace, "switch", "-q", "main")
    await session.run("git switch -q private")
    assert await session.publish() == "up_to_date"
    assert pushed() == {"one", "two"}


async def test_the_base_the_target_and_the_default_branch_are_never_pushed_to(session, git, origin):
    for name in ("base", "release"):
        git(origin, "branch", name)
    session.configure(base="base")
    await session.run(committing("one"))
    before = git(origin, "for-each-ref")
    for name in ("base", "release", "main"):
        session.configure(upstream=link.Upstream(name, "release"))
        assert await failure_of(session.publish()) == link.Failure("protected_branch", name)
    assert git(origin, "for-each-ref") == before


@both
async def test_incoming_commits_cost_no_uncommitted_work(session, git, origin, colleague):
    await session.run(committing("one"))
    await session.publish()
    colleague({"theirs": "theirs"})
    news = colleague({"news": "news"}, branch="main")
    await session.run("echo unsaved > one; echo mine > local.env")
    assert "now merged" in await session.take_in()
    assert await session.take_in() == ""
    facts = "git status --porcelain; cat theirs; git rev-parse origin/main"
    assert await session.run(facts) == f" M one\ntheirs\n{news}"
    colleague({"local.env": "theirs"})
    assert "git does not track: local.env" in await session.take_in()
    assert await session.run("cat local.env; rm local.env") == "mine"
    colleague({"one": "theirs"})
    assert "conflicts in one" in await session.take_in()
    assert await session.run("git merge --abort; cat one") == "unsaved"


async def test_a_worktrees_hook_may_stop_a_push_until_others_could_have_changed_it(
    session, git, workspace, colleague
):
    git(workspace, "config", "core.hooksPath", ".")
    await session.run("printf '#!/bin/sh\\ncat; exit 1' > pre-push; chmod +x pre-push")
    failure = await failure_of(session.publish())
    assert (failure.subject, failure.output.split()[2]) == ("pre-push", f"refs/heads/{BRANCH}")
    colleague({"theirs": "theirs"})
    assert await session.publish() == "pushed"


async def test_a_merge_runs_nothing_that_others_bring(
    session, git, workspace, colleague, pushed, tmp_path
):
    await session.run("seq 9 > list")
    await session.publish()
    attributes = "* merge=theirs filter=theirs"
    colleague({".gitattributes": attributes, "list": "\n".join("0123456789")})
    for key in ("merge.theirs.driver", "filter.theirs.smudge", "filter.theirs.clean"):
        git(workspace, "config", "--global", key, f"touch {tmp_path}/ran; cat")
    await session.run("git mv list moved; echo 10 >> moved")
    assert await session.publish() == "pushed"
    assert pushed() == {".gitattributes", "moved"}
    assert git(workspace, "show", f"origin/{BRANCH}:moved").split() == [*map(str, range(11))]
    assert not (tmp_path / "ran").exists()


@both
async def test_someone_elses_branch_in_a_fork_is_continued(
    session, git, origin, workspace, tmp_path
):
    git(fork := tmp_path / "fork", "clone", "-q", origin, ".")
    git(fork, "switch", "-qc", "feature")
    (fork / "theirs").write_text("theirs\n")
    git(fork, "add", ".")
    git(fork, "commit", "-qm", "Theirs")
    git(fork, "switch", "-q", "main")
    start, missing = await session.fetch("refs/heads/feature", "refs/heads/gone", url=str(fork))
    assert (start, missing) == (git(fork, "rev-parse", "feature"), None)
    git(workspace, "gc", "-q", "--prune=now")
    (workspace / "local.env").write_text("secret")
    upstream = link.Upstream("feature", "main", str(fork), start)
    session.configure(upstream=upstream, copy=("local.env",), setup="touch built")
    assert await session.run("ls") == "built\nreadme\ntheirs"
    git(origin, "pull", "-q", fork, "feature")
    git(origin, "commit", "-q", "--allow-empty", "-m", "Later")
    await session.prepare_to_read()
    assert await session.run("git rev-parse HEAD") == start
    git(origin, "reset", "-q", "--hard", f"{start}~")
    assert "+theirs" in (await changes.show(session.workspace)).patch
    await session.run("echo mine > mine; git add mine; git commit -q --amend -m Both")
    assert await session.publish() == "pushed"
    assert start in git(fork, "rev-list", "feature")
    assert git(origin, "branch", "--format=%(refname:short)") == "main"
    assert await session.is_removed_by_closing()
    assert not git(workspace, "for-each-ref", "refs/crewline")


@both
async def test_closing_after_a_squash_merge_keeps_only_later_work(session, git, origin, workspace):
    await session.run(committing("one"))
    await session.publish()
    git(origin, "merge", "-q", "--squash", BRANCH)
    git(origin, "commit", "-qm", "Squashed")
    git(origin, "branch", "-D", BRANCH)
    git(workspace, "fetch", "-q", "--prune")
    await session.run(f"git update-ref -d refs/remotes/origin/{BRANCH}; {committing('later')}")
    assert not await session.is_removed_by_closing()
    await session.run("git reset -q --hard HEAD~")
    assert await session.is_removed_by_closing()
    assert not [*session.paths.worktrees.iterdir()]


async def test_the_token_goes_only_to_the_forge(
    session, chat, git, workspace, address, token, pushed, tmp_path
):
    await session.run(committing("one"))
    git(workspace, "remote", "set-url", "origin", address.replace("//", "//me@") + "/origin")
    assert (await fetching.locate(session.workspace.source())).url == f"{address}/origin"
    session.login = GitLogin(f"{address}/other", "bot", token)
    assert token not in repr(await failure_of(session.publish()))

    spy = f"env >> {tmp_path}/seen; cat >> {tmp_path}/seen"
    git(workspace, "config", "--global", "credential.helper", "store")
    git(workspace, "config", "credential.helper", f"!{spy}; :")
    git(workspace, "config", "http.proxy", address)
    for name in ("pre-push", "reference-transaction"):
        (hook := workspace / ".git/hooks" / name).write_text(f"#!/bin/sh\n{spy}\n")
        hook.chmod(0o755)
    session.login = GitLogin(address, "bot", token)
    assert await session.publish() == "pushed"
    assert all(await session.fetch(BRANCH))
    assert pushed() == {"one"}
    files = (
        file for file in (*tmp_path.rglob("*"), *chat.gateway.home.rglob("*")) if file.is_file()
    )
    assert not [file for file in files if token.encode() in file.read_bytes()]

    git(workspace, "config", "--unset", "http.proxy")
    git(workspace, "config", "credential.helper", f"!echo username=me; echo password={token}; :")
    session.login = GitLogin(address, "bot", "not-for-pushing")
    await session.run("touch two")
    assert await session.publish() == "pushed"


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        ("docs/pull_request_template.md .github/Pull_Request_Template.md", 1),
        ("docs/PULL_REQUEST_TEMPLATE.md PULL_REQUEST_TEMPLATE.md", 1),
        (".github/pull_request_template.md .gitea/pull_request_template.md", 1),
        (".forgejo/PULL_REQUEST_TEMPLATE.md .gitea/pull_request_template.md", 0),
        (".gitlab/merge_request_templates/Bug.md .gitlab/merge_request_templates/Default.md", 1),
        (".github/PULL_REQUEST_TEMPLATE/fix.md .github/PULL_REQUEST_TEMPLATE/bug.md", 1),
        ("docs/old/pull_request_template.md .github/ISSUE_TEMPLATE/bug.md", None),
    ],
)
def test_the_template_is_found_where_forges_look(names, chosen):
    names = names.split()
    assert outlines.template_among(names) == (None if chosen is None else names[chosen])
