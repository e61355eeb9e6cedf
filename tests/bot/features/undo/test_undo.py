import asyncio
import os
import signal
import stat

import pytest

from bot.testing.gateway import eventually, is_running
from bot.testing.model import Say, Use
from bot.testing.parts import require_bubblewrap


def tree(folder):
    """Every name with its mode and its content, or its target if it is a link."""

    def content(path):
        return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    found = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {
        str(p.relative_to(folder)): (stat.filemode(p.lstat().st_mode), content(p)) for p in found
    }


def git_state(git, folder):
    listings = (git(folder, *command.split()) for command in ("show-ref --head", "stash list"))
    return *listings, (folder / ".git/index").read_bytes()


async def undo(person, **how):
    """Say /undo, and return the answer without its code marks."""
    return (await person.say("/undo", **how)).text.replace("`", "")


async def press(chat, card, label, by=None):
    """Press a button, and return the bot's answer."""
    await chat.gateway.until_posted(chat.owner.chat)
    before = len(chat.stage.shown)
    await card.click(label, by=by)
    return (await chat.stage.until(lambda: chat.stage.shown[before:]))[0]


@pytest.mark.elsewhere
async def test_a_turn_is_listed_undone_and_redone_with_git_left_as_it_is(
    chat, git, origin, workspace
):
    (workspace / ".gitattributes").write_text("* text eol=lf filter=spy diff=spy\n")
    (workspace / "dos").write_bytes(b"one\r\ntwo\r\n")
    (workspace / "staged").write_text("staged\n")
    git(workspace, "add", "staged")
    (workspace / "staged").write_text("staged\nand more\n")
    (workspace / "private").write_bytes(b"\0\1\2")
    (workspace / "private").chmod(0o600)
    (workspace / "link").symlink_to("readme")
    (workspace / "folder/empty").mkdir(parents=True)
    (workspace / "folder/inner").write_text("inner\n")
    for key in ("filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv", "core.fsmonitor"):
        git(workspace, "config", key, "touch spied; cat")
    before, repository = tree(workspace), git_state(git, workspace)

    card = await chat.owner.ask(
        "printf 'new\\nlines\\n' > readme; chmod +x staged\n"
        "rm -r private dos folder; echo x > folder\n"
        "ln -sfn /nowhere link; mkdir -p a/b; echo deep > a/b/\"$(printf '*<!here>\\n\\377')\""
    )
    after = tree(workspace)
    for line in ("8 files changed, +5 -5", "readme  +2 -1", "dos  +0 -2 (deleted)", "binary"):
        assert line in card
    assert card.buttons == ["Diff", "Pull request", "Undo"]
    assert "+lines" in (await press(chat, card, "Diff")).text
    assert git_state(git, workspace) == repository

    git(workspace, "-c", "core.fsmonitor=", "gc", "-q", "--prune=now")
    await chat.restart()
    assert "Undid the turn" in (await press(chat, card, "Undo")).text
    assert tree(workspace) == before
    await card.until("Undone by")
    assert "Redid the turn" in await chat.owner.say("/undo")
    assert tree(workspace) == after
    assert git_state(git, workspace) == repository


async def test_later_work_is_left_alone_and_an_old_card_undoes_only_its_own_turn(chat, workspace):
    first = await chat.owner.ask("echo 1 | tee one shared edited; seq 12 | xargs touch")
    assert "and 5 more" in first
    assert first.buttons == ["Diff", "Undo"]  # The folder is no repository.
    await chat.owner.ask("echo 2 | tee two shared")
    (workspace / "edited").write_text("by hand\n")
    reply = await press(chat, first, "Undo")
    assert "changed them since: edited, shared" in reply.text.replace("`", "")
    left = {name: content for name, (_, content) in tree(workspace).items()}
    assert left == {"two": b"2\n", "shared": b"2\n", "edited": b"by hand\n"}

    assert (await chat.owner.ask("echo only talk")).buttons == []
    reply = await chat.owner.say("/undo")
    assert "changed no files" in reply
    await press(chat, reply, "Undo the last change to files")
    assert (workspace / "shared").read_text() == "1\n"


async def test_it_says_what_it_cannot_take_back(chat, git, origin, workspace):
    (workspace / "local.env").write_text("mine\n")
    await chat.owner.ask(
        "echo new > readme; git commit -qam Mine; git push -q origin HEAD:topic\n"
        "truncate -s 40M huge; echo built > .gitignore; echo out > built"
    )
    head = git(workspace, "rev-parse", "HEAD")
    said = await undo(chat.owner)
    for part in ("push to origin/topic", f"stay: {head[:7]} Mine", "could not be read: huge"):
        assert part in said
    assert (workspace / "readme").read_text() == "old\n"
    assert (workspace / "local.env").exists()  # It was not new, only no longer ignored.
    assert git(workspace, "rev-parse", "HEAD") == head


@pytest.mark.parametrize("is_sandboxed", [False, True])
async def test_it_names_only_what_happened_in_git(chat, origin, default_folders, is_sandboxed):
    if is_sandboxed:
        require_bubblewrap()
    chat.settings["agents"]["sh"]["sandbox"] = is_sandboxed
    commit = "git -c user.name=a -c user.email=a@b commit -q"
    signs = {
        "echo 1 > readme": [],
        "git mv readme moved": ["index: moved, readme"],
        f"git reset -q; {commit} --allow-empty -m One": ["these stay"],
        "git reset -q HEAD~": ["has moved"],
        "git switch -qc other": ["switched to other"],
        "git push -q /nowhere HEAD || true": ["push, that"],
    }
    for command, expected in signs.items():
        await chat.owner.ask(command)
        said = await undo(chat.owner)
        assert [sign for some in signs.values() for sign in some if sign in said] == expected


async def test_a_repository_with_no_commit(chat, git, workspace):
    git(workspace, "init", "-q")
    (workspace / "README").write_text("mine\n")
    await chat.owner.ask("mv README readme; git add .; git commit -qm First")
    assert "First" in await undo(chat.owner)
    assert [*tree(workspace)] == ["README"]


async def test_an_ignored_file_is_neither_shown_nor_lost(chat, git, origin, workspace):
    for name in ("local.env", "later.env", "built"):
        (workspace / name).write_text(f"secret of {name}\n")
        os.utime(workspace / name, (0, 0))
    await chat.owner.ask("true")
    (workspace / ".gitignore").write_text("local.env\nlater.env\nbuilt\n")
    git(workspace, "add", "--force", "built")
    card = await chat.owner.ask("mv local.env saved; echo more | tee -a later.env built")
    diff = (await press(chat, card, "Diff")).text
    assert ("of local.env" in diff, "of later.env" in diff, "of built" in diff) == (0, 0, 1)
    assert "cannot be put back: saved" in await undo(chat.owner)
    assert (workspace / "saved").read_text() == "secret of local.env\n"
    assert (workspace / "built").read_text() == "secret of built\n"


@pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has one user.
async def test_a_guests_turn_is_undone_by_an_owner_and_not_by_the_guest(chat, origin, workspace):
    chat.bot["guest_permissions"] = "ask"
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    card = await (await chat.stranger.say("touch made")).until("for approval")
    copy = await chat.sees("touch made", where=chat.owner.chat)
    await copy.click("Allow", by=chat.owner)
    await card.until("1 file changed")
    for label in card.buttons:
        await card.click(label)
    await chat.stranger.send("/undo")
    await chat.stage.until(lambda: len(chat.having("role")) == 4)
    assert (workspace / "made").exists()
    await (await copy.until("1 file changed")).click("Undo", by=chat.owner)
    await card.until("Undone by")
    assert not (workspace / "made").exists()


async def test_in_a_team_the_latest_turn_is_undone_or_the_named_agents(chat, workspace):
    chat.settings["agents"]["two"] = chat.settings["agents"]["sh"]
    await chat.owner.say("/team add two")
    await chat.owner.ask("@sh touch first")
    await chat.owner.ask("@two touch second")
    await undo(chat.owner)
    assert [*tree(workspace)] == ["first"]
    await chat.owner.say("@sh /undo")
    assert not tree(workspace)


async def test_contents_are_taken_from_the_last_commit_and_from_submodules(chat, git, workspace):
    git(workspace / "module", "init", "-q")
    (workspace / "module/.gitignore").write_text("built\n")
    git(workspace / "module", "add", ".")
    git(workspace / "module", "commit", "-qm", "First")
    git(workspace, "init", "-q")
    for number in range(250):
        (workspace / f"file{number}").write_text(f"{number}\n")
    git(workspace, "add", "--no-warn-embedded-repo", ".")
    git(workspace, "commit", "-qm", "First")
    before = tree(workspace)
    assert "3 files changed" in await chat.owner.ask("rm file1; tee file2 module/new module/built")
    (workspace / ".git").rename(workspace.with_name("gone"))
    (workspace / "module/built").unlink()
    await chat.owner.say("/undo")
    assert tree(workspace) == before
    await chat.owner.ask("rm -rf module")
    assert "outside the workspace: module/.git." in await undo(chat.owner)
    assert tree(workspace) == before


@pytest.mark.parametrize("ending", ["Stopped", "Failed", "Interrupted"])
async def test_a_turn_that_did_not_finish_is_undone_too(chat, workspace, ending):
    rest = "exit 1" if ending == "Failed" else "sleep 60"
    card = await chat.owner.say(f"echo half > made; echo half > edited; {rest}")
    await eventually((workspace / "edited").exists)
    if ending == "Stopped":
        assert "is running" in await chat.owner.say("/undo")
        await card.click("Stop")
    elif ending == "Interrupted":
        os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await card.until(ending)
    assert "Undo" in (await card.until("2 files changed")).buttons
    (workspace / "edited").write_text("by hand\n")
    assert "edited" in await chat.owner.say("/undo")
    assert [*tree(workspace)] == ["edited"]


@pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has one user.
async def test_another_sessions_work_during_the_turn_is_not_the_turns(chat, workspace, latch):
    card = await chat.owner.say(f"echo > mine; {latch.wait}")
    await eventually((workspace / "mine").exists)
    assert "1 file changed" in await chat.member.ask("echo > theirs")
    latch.open()
    assert "theirs" not in await card.until_done()
    await chat.owner.say("/undo")
    assert [*tree(workspace)] == ["theirs"]


@pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has one user.
async def test_the_buttons_need_the_roles_of_their_commands(chat, origin, workspace):
    chat.settings["command_roles"] = dict.fromkeys(("undo", "diff", "pr"), "owner")
    card = await chat.member.ask("touch made")
    for label in card.buttons:
        await card.click(label)
    await chat.stage.until(lambda: len(chat.having("role")) == 3)
    assert (workspace / "made").exists()


async def test_pull_request_commits_the_work_but_not_what_was_copied(chat, git, origin, workspace):
    (workspace / ".env").write_text("API_TOKEN=a-long-made-up-secret\n")
    chat.settings["workspaces"]["work"] |= {"worktrees": True, "copy": [".env"]}
    card = await chat.owner.ask("echo new > readme; cut -d= -f2 .env > leak")
    assert "made-up-secret" not in (await press(chat, card, "Diff")).text
    assert "is pushed" in (await press(chat, card, "Pull request")).text
    assert "push to origin/crewline/" in await undo(chat.owner)
    branch = git(origin, "branch", "--list", "crewline/*")
    assert git(origin, "diff", "--name-only", "main", branch).split() == ["leak", "readme"]


async def test_old_checkpoints_go_and_the_others_stay_whole(chat, workspace, sweep_after):
    def age(pattern):
        for path in chat.gateway.state_dir.glob(pattern):
            os.utime(path, (0, 0))

    old = await chat.owner.ask("echo one > made")
    age("checkpoints/*/checkpoints/*")
    await chat.owner.ask("echo two > made")
    await sweep_after(days=0)
    await chat.owner.say("/undo")
    assert "no checkpoint" in (await press(chat, old, "Undo")).text
    assert (workspace / "made").read_text() == "one\n"
    age("checkpoints/*/checkpoints/*")
    age("checkpoints/*")
    await sweep_after(days=0)
    assert not any(chat.gateway.state_dir.glob("checkpoints/*"))


@pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has one user.
async def test_an_agent_that_cannot_rewind_is_told_once_and_its_turn_waits_for_that(chat, stored):
    chat.use_puppet()
    chat.bot["group_mode"], group = "chat", chat.group()
    owner, member = chat.owner.at(group), chat.member.at(group)
    await owner.ask("one", mention=True)
    os.kill(host := chat.gateway.host_pid, signal.SIGSTOP)
    try:
        await owner.send("/undo", mention=True)
        card = await member.say("two", mention=True)
        await eventually(lambda: stored("1 FROM undos WHERE held != ''"))
    finally:
        os.kill(host, signal.SIGCONT)
    await chat.sees("will be told")
    assert "has undone your last turn" in await card.until_done()
    assert "undone" not in await owner.ask("three", mention=True)


@pytest.mark.rotates("agent")
@pytest.mark.parametrize("agent", ["claude", "codex"])
async def test_the_conversation_is_rewound_and_wound_forward(
    chat, use_agent, model, workspace, agent
):
    rig = use_agent(agent)
    chat.settings["agents"][agent]["permissions"] = "auto"
    hold = asyncio.Event()
    model.script("apple", Say("Noted."))
    model.script(
        "banana",
        rig.write(workspace / "written", "text\n"),
        rig.shell("echo > made"),
        Say("Almost", hold),
    )

    async def remembered(cue):
        model.script(cue, Say("Fine."))
        await chat.owner.ask(cue)
        return [word for word in ("apple", "banana", "cherry") if word in model.heard(cue)]

    await chat.owner.ask("apple")
    assert not any(chat.gateway.state_dir.glob("checkpoints/*/checkpoints/*"))
    card = await (await chat.owner.say("banana")).until("Almost")
    (workspace / "by hand").touch()
    hold.set()
    assert "2 files changed" in await card.until_done()

    assert "no longer knows" in await chat.owner.say("/undo")
    assert [*tree(workspace)] == ["by hand"]
    await chat.restart()
    assert await remembered("cherry") == ["apple", "cherry"]
    await chat.owner.say("/undo")
    assert "conversation again" in await chat.owner.say("/undo")
    assert await remembered("damson") == ["apple", "cherry"]
    await chat.owner.say("/undo")
    assert await remembered("elder") == ["apple", "cherry"]
    assert "damson" not in model.heard("elder")


@pytest.mark.occasional
async def test_a_compaction_is_passed_over_and_claude_is_told(chat, claude, model):
    for prompt in ("apple", "banana", "/compact"):
        await chat.owner.ask(prompt)
    said = await undo(chat.owner)
    assert "banana" in said
    assert "will be told" in said
    await chat.owner.ask("cherry")
    assert model.heard("cherry", "has undone your earlier turn")


@pytest.mark.occasional
async def test_a_command_in_the_background_is_stopped_first(chat, claude, model, workspace):
    claude["permissions"] = "auto"
    loop = {"command": "echo $$ > ../pid; while :; do echo 1 > made; sleep .05; done"}
    start = Use("Bash", {**loop, "run_in_background": True})
    model.script("banana", start, Use("Bash", {"command": "until [ -s made ]; do :; done"}))
    await chat.owner.ask("banana")
    await chat.owner.send("/undo")
    await chat.sees("wrote after the turn ended")
    assert not is_running(int(workspace.with_name("pid").read_text()))
