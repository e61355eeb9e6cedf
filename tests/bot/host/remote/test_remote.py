"""Real git on both sides of real bubblewrap."""

import re
import shutil
from pathlib import Path

import pytest

from bot.testing.agents import codex
from bot.testing.gateway import eventually
from bot.testing.model import Say
from bot.testing.plugin import STAGES

pytestmark = pytest.mark.platforms("slack")

COMMIT = "echo new >> new.txt; git add .; git commit -qm 'Add a file'"


async def output(actor, command):
    card = await actor.ask(f'printf "from:%s:to" "$(exec 2>&1; {command})"')
    found = re.search(r"from:(.*):to", card.text, re.DOTALL)
    assert found, card.text
    return found[1]


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def subject(git, folder, ref):
    return git(folder, "log", "-1", "--format=%s", ref)


@pytest.mark.elsewhere
async def test_an_agent_pulls_pushes_and_opens_a_pull_request(chat, git, forge, gh, address, token):
    me = chat.owner
    branch = await output(me, "git branch --show-current")
    assert f"origin\t{address}/origin (push)" in await output(me, "git remote -v")
    git(forge, "commit", "-q", "--allow-empty", "-m", "News")
    git(forge, "tag", "-am", "One", "v1")
    assert (
        await output(me, "git pull -q; git log -1 --format=%s origin/HEAD; git describe")
        == "News\nv1"
    )

    assert "not pushed yet" in await output(me, f"{COMMIT}; gh pr create --fill")
    script(forge / ".git/hooks/post-receive", "echo Greetings from the forge")
    large = "head -c 2000000 /dev/urandom > large; git add .; git commit -q --amend --no-edit"
    assert "remote: Greetings from" in await output(me, f"{large}; git push -u origin HEAD")
    assert subject(git, forge, branch) == "Add a file"
    created = await output(me, "echo '- a list' | gh pr create -t '--web $(x)' -F - --draft")
    assert created == "https://example.com/pull/1"
    options = ["--title=--web $(x)", "--body=- a list", "", "--draft", "--base=main"]
    assert gh() == ["pr", "create", f"--head={branch}", *options]
    assert "not this session's" in await output(me, "gh pr edit 2 --title Mine")
    assert "/pull/1" in await output(me, "gh pr view 1 --json url -q .url")

    git(forge, "commit", "-q", "--allow-empty", "-m", "Later")
    await chat.restart()
    assert "non-fast-forward" in await output(me, "git pull -q --rebase origin main; git push")
    assert "forced update" in await output(me, "git push --force-with-lease")
    assert subject(git, forge, f"{branch}~") == "Later"
    script(forge / ".git/hooks/pre-receive", "echo Not on a Friday; exit 1")
    refused = await output(me, f"{COMMIT}; git push || echo failed")
    for part in ("remote: Not on a Friday", "pre-receive hook declined", "failed"):
        assert part in refused
    everything = "env; git config --list; cat $(dirname $(command -v gh))/../*"
    assert await output(me, f"({everything}) 2>&1 | rev | grep -c {token[::-1]}") == "0"


async def test_only_the_sessions_branch_is_pushed(chat, git, forge, gh):
    before = git(forge, "for-each-ref")
    branch = await output(chat.owner, f"git branch --show-current; git switch -qc fix; {COMMIT}")
    for command, sentence in {
        "git push": f"Run `git push -u origin HEAD:{branch}`",
        "git push -f origin HEAD:main": f"can push only to {branch}",
        f"git push origin HEAD:{branch} HEAD:crewline/00000000": "another ref was refused",
        "git tag v1; git push --tags": "cannot push tags",
        "git push origin :main": "cannot delete",
        "gh api user; gh pr merge": "only on this session's own pull request",
    }.items():
        assert sentence in await output(chat.owner, command)
    assert (git(forge, "for-each-ref"), gh()) == (before, [])
    git(forge, "commit", "-q", "--allow-empty", "-m", "News")
    await chat.owner.ask("git pull -q --rebase origin main")
    assert "https://example.com/pull/1" in await chat.owner.say("/pr")
    assert subject(git, forge, branch) == "Add a file"
    texts = ["--title=Add a file", "--body="]
    assert gh() == ["pr", "create", f"--head={branch}", "--base=main", *texts]


async def test_no_push_replaces_someone_elses_commit_or_undoes_their_forced_push(chat, git, forge):
    me = chat.owner
    branch = await output(me, f"{COMMIT}; git push -qu origin HEAD; git branch --show-current")
    theirs = git(forge, "commit-tree", "-p", branch, "-m", "Theirs", "main^{tree}")
    git(forge, "branch", "-f", branch, theirs)
    said = await output(me, "git commit -q --amend -m Amended; git push --force")
    assert f"someone else pushed. Run `git pull --no-rebase origin {branch}`" in said
    await me.ask(f"git reset -q --hard {theirs}~; echo mine > new.txt; git commit -qam Mine")
    assert "conflicts with what someone else pushed" in await me.say("/pr")
    assert git(forge, "rev-parse", branch) == theirs

    await me.ask(f"git fetch -q; git reset -q --hard {theirs}; {COMMIT}")
    git(forge, "branch", "-f", branch, f"{theirs}~")
    assert "bring back commits that they dropped" in await output(me, "git fetch -q; git push")
    assert git(forge, "rev-parse", branch) == git(forge, "rev-parse", f"{theirs}~")


async def test_nothing_private_is_served(chat, git, forge, workspace):
    await chat.owner.ask("true")
    git(workspace, "commit", "-q", "--allow-empty", "-m", "Private")
    git(workspace, "update-ref", "refs/crewline/other", "HEAD")
    (workspace / "readme").write_text("private")
    git(workspace, "stash", "-q")
    private = git(workspace, "rev-parse", "stash", "HEAD").split()
    assert (await output(chat.owner, "git ls-remote -q | cut -f2")).split() == [
        *("HEAD", "refs/heads/main")
    ]
    tries = (
        f"git fetch -q origin {name} 2>&-; git cat-file -e {name} && echo got" for name in private
    )
    assert "got" not in await output(chat.owner, "; ".join(tries))


async def test_knowing_the_id_of_something_private_is_not_enough(chat, git, forge, workspace):
    me, branch = chat.owner, await output(chat.owner, "git branch --show-current")
    git(workspace, "switch", "-qc", "private")
    for name in ("One", "Two"):
        git(workspace, "commit", "-q", "--allow-empty", "-m", name)
    two, one = git(workspace, "rev-parse", "HEAD", "HEAD~").split()
    git(workspace, "switch", "-q", "main")
    deepen = f"echo {two} > .git/shallow; git fetch -q --deepen=1; git cat-file -e {one}"
    assert "got" not in await output(me, f"{deepen} && echo got")

    # A graft lets git send a commit without the parent that it names.
    child = f"git cat-file commit HEAD | sed '1a parent {two}' | git hash-object -wt commit --stdin"
    graft = f"rm -f .git/shallow; c=$({child}); echo $c > .git/shallow; git reset -q $c"
    refusal = "neither in the clone nor on the remote"
    assert refusal in await output(me, f"{graft}; git push")
    assert refusal in await me.say("/pr")
    await (await me.say("/merge")).until(refusal)
    assert not git(forge, "branch", "--list", branch)


async def test_no_secret_of_the_workspaces_is_inside(chat, git, forge, workspace, address, token):
    chat.settings["agents"]["sh"]["sandbox"] = None
    git(workspace, "config", "http.extraHeader", f"X-Token: {token}")
    git(workspace, "remote", "add", "other", f"{address}/other?token={token}")
    git(workspace, "config", "credential.helper", f"!echo password={token}; :")
    for name in ("local.env", "untracked"):
        (workspace / name).write_text(token)
    everything = (
        f"git fetch; env; git config -l; git cat-file --batch-all-objects --batch; "
        f"grep -rs . . ~ {workspace} $(dirname $GIT_CONFIG_SYSTEM)"
    )
    search = f"({everything}) 2>&1 | grep -aco 'made-up-forge-toke[n]'"
    assert await output(chat.member, search) == "0"


async def test_a_clone_of_an_earlier_release_is_connected(chat, git, forge):
    folder = Path(await output(chat.owner, "pwd"))
    config = (folder / ".git/config").read_text()
    (folder / ".git/config").write_text(config.partition("[include]")[0])
    await chat.gateway.stop()
    await chat.start()
    git(forge, "commit", "-q", "--allow-empty", "-m", "News")
    await chat.owner.ask(f"git pull -q; {COMMIT}; git push -q")
    assert subject(git, forge, f"crewline/{folder.name[:8]}~") == "News"


async def test_a_workspace_may_be_a_worktree(chat, git, forge, workspace, tmp_path):
    git(workspace, "worktree", "add", "-q", tmp_path / "linked")
    chat.settings["agents"]["sh"]["sandbox"] = None
    chat.settings["workspaces"]["work"]["path"] = str(tmp_path / "linked")
    branch = await output(chat.member, f"{COMMIT}; git push -q; git branch --show-current")
    assert subject(git, forge, branch) == "Add a file"
    await (await (await chat.member.say("/merge")).until("ready")).click("Merge")
    await chat.sees("Merge: merged")
    assert (workspace / "new.txt").exists()


@pytest.mark.parametrize("kind", ["path", "ssh"])
async def test_nothing_that_the_agent_plants_runs_outside(
    chat, sandboxed, git, origin, workspace, tmp_path, kind
):
    if kind == "ssh":
        script(tmp_path / "ssh", 'for last; do :; done; exec sh -c "$last"')
        git(workspace, "config", "core.sshCommand", tmp_path / "ssh")
        git(workspace, "remote", "set-url", "origin", f"git@forge.invalid:{origin}")
    git(workspace, "config", "core.hooksPath", "hooks")
    git(tmp_path / "elsewhere", "init", "-q", "--bare")
    mark = f"touch {tmp_path}/ran"
    hooks = "pre-push reference-transaction"
    keys = "core.sshCommand credential.helper remote.origin.receivepack filter.x.clean"
    plant = f"""mkdir hooks; for h in {hooks}; do
        printf '#!/bin/sh\\n{mark} 2>&-; true' > hooks/$h; chmod +x hooks/$h; done
        echo '* filter=x' > .gitattributes; {COMMIT}; git config core.hooksPath hooks
        git push -q; git fetch -q; {COMMIT}; git branch --show-current
        for key in {keys}; do git config $key '{mark} 2>&-; cat'; done
        git remote set-url origin {tmp_path}/elsewhere"""
    branch = await output(chat.owner, plant)
    assert subject(git, origin, f"{branch}~") == "First"
    assert "is pushed" in await chat.owner.say("/pr")
    assert subject(git, origin, f"{branch}~2") == "First"
    assert not git(tmp_path / "elsewhere", "for-each-ref")
    assert not (tmp_path / "ran").exists()


async def test_a_failure_outside_is_told_without_the_token(chat, git, forge, workspace, address):
    await chat.owner.ask(COMMIT)
    git(workspace, "remote", "set-url", "origin", address.replace("//", "//wrong@") + "/origin")
    said = await output(chat.owner, "git fetch; git push")
    assert said.count("Outside the sandbox, git ls-remote failed") == 2
    failed = await chat.owner.say("/pr")
    assert "git ls-remote failed" in failed
    assert "wrong" not in said + failed.text


async def test_setup_fills_a_private_submodule(
    chat, git, forge, workspace, address, token, tmp_path
):
    git(library := tmp_path / "library", "init", "-q")
    (library / "file").write_text("from the library")
    git(library, "add", ".")
    git(library, "commit", "-qm", "First")
    git(workspace, "submodule", "add", "-q", "../library")
    git(workspace, "commit", "-qm", "Add the library")
    git(workspace, "push", "-q", "origin", "HEAD:base")
    setup = "git submodule update --init"
    check = "test -e library/file"
    chat.settings["workspaces"]["work"] |= {"base": "base", "setup": setup, "check": check}
    said = await output(chat.owner, "cat library/file; git -C library push origin HEAD:main")
    assert "from the library" in said
    assert "cannot push to a submodule" in said
    await chat.owner.ask(COMMIT)
    assert "check passed" in await (await chat.owner.say("/merge")).until("The check ")


@pytest.mark.parametrize("is_private", [False, True])
async def test_a_submodule_that_the_workspace_lacks_is_fetched_without_its_credentials(
    chat, git, forge, address, token, tmp_path, is_private
):
    git(library := tmp_path / "library", "init", "-q")
    git(library, "commit", "-q", "--allow-empty", "-m", "From the library")
    git(forge, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library)
    open_to_all = address.replace("//", f"//{token}:@") + "/library"
    git(forge, "submodule", "-q", "set-url", "library", "../library" if is_private else open_to_all)
    git(forge, "commit", "-qam", "Add the library")
    chat.settings["agents"]["sh"]["network"] = [address.removeprefix("http://")]
    card = await chat.owner.ask("git -C library log --format=%s")
    assert ("From the library" in card) is not is_private
    assert ("could not be fetched, and are empty: library" in card) is is_private


async def test_a_deny_rule_also_stops_a_script(chat, git, forge):
    chat.settings["workspaces"]["work"]["deny"] = ["git push*"]
    said = await output(chat.owner, f"{COMMIT}; printf 'git pu%s' sh > release; sh release")
    assert "git push*" in said
    assert not git(forge, "branch", "--list", "crewline/*")


async def test_a_partial_clone_gets_old_files(chat, git, forge, workspace):
    (forge / "readme").write_text("new\n")
    git(forge, "commit", "-qam", "Second")
    git(forge, "config", "uploadpack.allowFilter", "true")
    url = git(workspace, "remote", "get-url", "origin")
    shutil.rmtree(workspace)
    git(workspace, "clone", "-q", "--filter=blob:none", url, ".")
    assert await output(chat.owner, "git show HEAD~:readme") == "old"


@pytest.fixture
def lfs(sandboxed, git, origin, git_lfs):
    git(origin, "lfs", "track", "*.big")
    commit_large(git, origin, "theirs")


def commit_large(git, folder, word):
    """Returns the file's pointer."""
    (folder / f"{word}.big").write_text(word)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Add a large file")
    return git(folder, "show", f"HEAD:{word}.big")


def large_files_in(folder):
    stored = (file for file in (folder / ".git/lfs/objects").rglob("*") if file.is_file())
    return sorted(file.read_text().split()[-1] for file in stored)


@pytest.mark.occasional
async def test_large_files_come_and_go(chat, lfs, origin):
    chat.settings["workspaces"]["work"]["setup"] = "cp theirs.big built"
    add = "echo {0} > {0}.big; git add .; git commit -qm More".format
    assert (
        await output(chat.owner, f"cat built; {add('one')}; git push -q >/dev/null 2>&1")
        == "theirs"
    )
    await chat.owner.ask(add("two"))
    assert "is pushed" in await chat.owner.say("/pr")
    assert large_files_in(origin) == ["one", "theirs", "two"]


@pytest.mark.occasional
async def test_large_files_are_checked_and_merged_without_a_push(chat, lfs, git, workspace):
    git(workspace, "pull", "-q")
    git(workspace, "switch", "-qc", "private")
    oid = re.search("sha256:(.*)", pointer := commit_large(git, workspace, "secret"))[1]
    git(workspace, "switch", "-q", "main")
    chat.settings["workspaces"]["work"]["check"] = "grep -x later one.big"
    add = "echo {} > one.big; git add .; git commit -qm More".format
    guess = "printf '%s %s\\n' " + " ".join(pointer.split()) + " > guess.big"
    await chat.owner.ask(f"{guess}; {add('first')}; rm guess.big; {add('later')}")
    await (await chat.owner.say("/merge")).click("Merge")
    await eventually((workspace / "one.big").exists)
    assert large_files_in(workspace) == ["first", "later", "secret", "theirs"]
    assert oid not in {file.name for file in (workspace / ".git/lfs/crewline").iterdir()}


async def test_knowing_the_hash_of_a_large_file_is_not_enough(chat, lfs, git, origin, workspace):
    git(workspace, "pull", "-q")
    git(workspace, "switch", "-qc", "unpushed")
    commit_large(git, workspace, "earlier")
    git(workspace, "rm", "-q", "earlier.big")
    commit_large(git, workspace, "inherited")
    git(workspace, "switch", "-qc", "private")
    pointer = commit_large(git, workspace, "secret")
    chat.settings["workspaces"]["work"]["base"] = "unpushed"
    me, write = chat.owner, "printf '%s %s\\n' " + " ".join(pointer.split())
    assert await output(me, "cat inherited.big") == "inherited"
    commit_large(git, origin, "news")
    assert (
        await output(me, "git fetch -q; git cat-file --filters origin/main:news.big 2>/dev/null")
        == "news"
    )
    said = await output(me, f"{write} | git -c lfs.transfer.maxretries=1 lfs smudge")
    assert "Smudge error" in said
    assert "secret" not in said
    assert "new branch" in await output(me, f"{COMMIT}; git push --no-verify")

    oid = re.search("sha256:(.*)", pointer)[1]
    folder = f".git/lfs/objects/{oid[:2]}/{oid[2:4]}"
    plant = f"mkdir -p {folder}; {write} | tee {folder}/{oid} > guess.big; {COMMIT}"
    assert "git lfs push failed" in await output(me, f"{plant}; git push --no-verify")
    assert "git lfs push failed" in await me.say("/pr")
    assert large_files_in(origin) == ["earlier", "inherited", "news", "theirs"]


async def test_a_repository_that_lends_its_objects_serves_nothing_unpushed(
    chat, lfs, git, origin, workspace, tmp_path
):
    git(tmp_path, "clone", "-q", origin, lender := tmp_path / "lender")
    pointer, commit = commit_large(git, lender, "secret"), git(lender, "rev-parse", "HEAD")
    shutil.rmtree(workspace)
    git(workspace, "clone", "-q", f"--reference={lender}", origin.as_uri(), ".")
    me, write = chat.owner, "printf '%s %s\\n' " + " ".join(pointer.split())
    said = await output(me, f"git cat-file -e {commit} || git fetch origin {commit}")
    assert "no known branch" in said
    assert "secret" not in await output(
        me, f"{write} | git -c lfs.transfer.maxretries=1 lfs smudge"
    )
    said = await output(me, f"{write} > guess.big; {COMMIT}; git push --no-verify")
    assert "git lfs push failed" in said
    assert large_files_in(origin) == ["theirs"]


@pytest.mark.platforms(*STAGES)
@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "codex"])
async def test_a_real_agent_is_asked_and_opens_a_pull_request(
    chat, git, forge, use_agent, model, name, request
):
    rig = use_agent(name)
    chat.settings["agents"][name] |= {"sandbox": True, "permissions": "ask"}
    gh = request.getfixturevalue("gh")  # It adds to the PATH that the agent's fixture sets.
    shell = {"codex": codex.escalated}.get(name, rig.shell)
    model.script("ship", shell(f"{COMMIT}; git push -u origin HEAD; gh pr create -f"), Say("Done."))
    card = await (await chat.owner.say("ship")).until("git push -u origin HEAD")
    assert not git(forge, "branch", "--list", "crewline/*")
    await card.click("Allow")
    await card.until_done()
    assert "--title=Add a file" in gh()
    assert model.heard("https://example.com/pull/1")
