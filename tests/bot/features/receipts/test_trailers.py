"""What the commits of agents say of their turns."""

import pytest

from bot.link.receipts import CommitAuthor, turns_named_in, without_trailers
from bot.testing.agents.codex import escalated
from bot.testing.model import Say

FORMAT = (
    "--format=%s|%an <%ae>|%cn"
    "|%(trailers:key=Crewline-Turn,valueonly,separator=%x20)"
    "|%(trailers:key=Crewline-Agent,valueonly,separator=%x20)"
)
OLGA, MIA, USER = "Olga O <olga@example.com>", "Mia M <mia@example.com>", "Test <test@example.com>"


@pytest.fixture
def authors(chat):
    chat.bot["authors"] = {chat.owner.id: OLGA, chat.member.id: MIA}


def turn_ids(chat):
    return [turn for (turn,) in chat.gateway.select("id FROM turns ORDER BY seq")]


def script(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)


async def run(person, commands):
    card = await person.ask(f"set -e\n{commands}")
    assert "Done" in card, card.text
    return card


@pytest.mark.platforms("slack")
async def test_each_new_commit_names_its_turn_once_and_no_other_commit_changes(
    chat, authors, git, origin, workspace, tmp_path
):
    git(workspace, "switch", "-qc", "theirs")
    for name in ("picked", "readme"):
        (workspace / name).write_text("theirs\n")
        git(workspace, "add", name)
        git(workspace, "commit", "-qm", f"Their {name}")
    git(workspace, "switch", "-q", "main")
    script(editor := tmp_path / "editor", 'echo Edited > "$1"')
    settings = (workspace / ".git/config").read_text()
    await run(
        chat.owner,
        f"""change() {{ echo $1 >> $1; git add $1; }}
        change a; git commit -q --no-verify -m Plain
        change b; printf 'From a file\\n\\n---\\nMore' | git commit -qF -
        change c; env -u GIT_CONFIG_PARAMETERS git commit -qm '#12 is no comment'
        change d; if GIT_EDITOR=true git commit -q; then exit 1; fi
        GIT_EDITOR={editor} git commit -q
        change e; git commit -qm Draft; change e; git commit -q --amend -m Amended
        git init -q {tmp_path}/other; git -C {tmp_path}/other commit -qm Other --allow-empty""",
    )
    await run(
        chat.member,
        """git commit -q --amend -m Reworded
        echo ours > readme; git commit -qa --amend --no-edit
        git cherry-pick theirs~
        echo more >> picked; git commit -qa --amend -m 'Still theirs'
        git cherry-pick theirs || { echo both > readme; git commit -qa --no-edit; }
        git switch -qc side origin/main --no-track; echo side > readme; git commit -qam Side
        git switch -q main
        git rebase -X theirs side""",
    )
    git(workspace, "commit", "-qm", "By hand", "--allow-empty")
    first, second = turn_ids(chat)
    assert git(workspace, "log", "--reverse", FORMAT, "origin/main..").splitlines() == [
        f"Side|{MIA}|Test|{second}|sh",
        *(f"{it}|{OLGA}|Test|{first}|sh" for it in ("Plain", "From a file", "#12 is no comment")),
        f"Edited|{OLGA}|Test|{first}|sh",
        f"Reworded|{OLGA}|Test|{first} {second}|sh",
        *(f"{it}|{USER}|Test||" for it in ("Still theirs", "Their readme", "By hand")),
    ]
    assert git(tmp_path / "other", "log", FORMAT) == f"Other|{USER}|Test||"
    assert (workspace / ".git/config").read_text() == settings

    await run(
        chat.owner,
        """git switch -qc again theirs; export GIT_EDITOR=true
        git rebase side || { echo mended > readme; git add readme; git rebase --continue; }
        git rebase -x 'git commit -q --allow-empty -m Inserted' HEAD~
        git switch -qc last side; git merge -q --no-ff again; git revert --no-edit again~2""",
    )
    third = turn_ids(chat)[-1]
    assert git(workspace, "log", "--reverse", "--topo-order", FORMAT, "side..").splitlines() == [
        *(f"Their {it}|{USER}|Test||" for it in ("picked", "readme")),
        f"Inserted|{OLGA}|Test|{third}|sh",
        f"Merge branch 'again' into last|{OLGA}|Test|{third}|sh",
        f'Revert "Their picked"|{OLGA}|Test|{third}|sh',
    ]


@pytest.mark.platforms("web")
async def test_the_repositorys_hooks_and_signing_still_work(
    chat, git, git_lfs, origin, workspace, tmp_path
):
    script(signer := tmp_path / "signer", """cat >/dev/null
        printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature""")  # fmt: skip
    for key, value in (("commit.gpgsign", "true"), ("gpg.program", signer)):
        git(workspace, "config", key, value)
    script(workspace / ".git/hooks/prepare-commit-msg", 'sed -i "1s/^/ABC-1 /" "$1"')
    script(workspace / ".husky/commit-msg", '. "$(dirname "$0")/lint"')
    script(workspace / ".husky/lint", '! grep -q Bad "$1"')
    await run(
        chat.owner,
        """test -z "$(git config core.hooksPath)"; git lfs install --local
        git commit -q --allow-empty -m Prepared
        git config core.hooksPath .husky
        if git commit -q --allow-empty -m Bad; then exit 1; fi
        mkdir inner; cd inner; git commit -q --allow-empty -m Good""",
    )
    [turn] = turn_ids(chat)
    assert git(workspace, "log", "-2", FORMAT).splitlines() == [
        f"{subject}|{USER}|Test|{turn}|sh" for subject in ("Good", "ABC-1 Prepared")
    ]
    assert "gpgsig signature" in git(workspace, "cat-file", "commit", "HEAD")
    assert "git lfs pre-push" in (workspace / ".git/hooks/pre-push").read_text()


@pytest.mark.platforms("slack")
@pytest.mark.parametrize("is_confined", [False, True])
async def test_a_checkout_needs_no_identity_and_leftovers_name_the_turns_that_left_them(
    request, chat, authors, git, origin, is_confined
):
    if is_confined:
        request.getfixturevalue("confined")
    chat.settings["workspaces"]["work"]["worktrees"] = True
    chat.settings["agents"]["sh"]["env"] = {"GIT_AUTHOR_NAME": "Bot", "GIT_AUTHOR_EMAIL": "b@x.io"}
    (chat.gateway.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    del chat.bot["authors"][chat.owner.id]
    chat.simulator.withhold("users.lookupByEmail", "users:read.email")
    group = chat.group()
    root = await chat.owner.at(group).send(
        "echo 1 > a; git add a; git commit -qm One", mention=True
    )
    await chat.sees("Done")
    owner, member = chat.owner.at(group, root), chat.member.at(group, root)
    await run(member, "echo 2 >> a; git commit -qam Two")
    await run(owner, "echo replaced > b")
    await run(member, "echo kept >> a")
    await run(owner, "git status")
    card = await run(owner, "echo 3 > b; rm readme")
    await card.click("Pull request")
    await chat.stage.until(lambda: chat.having("ushed"))
    one, two, _, kept, _, last = turn_ids(chat)
    [branch] = git(origin, "branch", "--list", "crewline/*").split()
    found = git(origin, "log", "--reverse", FORMAT, f"main..{branch}").splitlines()
    assert [line.partition("|")[2] for line in found] == [
        f"Bot <b@x.io>|Crewline|{one}|sh",
        f"{MIA}|Crewline|{two}|sh",
        f"{MIA}|Crewline|{kept} {last}|sh",
    ]


@pytest.mark.platforms("slack")
@pytest.mark.timeout(300)
@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "kimi", "gemini"])
@pytest.mark.parametrize("is_confined", [False, True])
async def test_one_process_of_a_real_agent_commits_for_two_people(
    request, chat, authors, use_agent, model, git, origin, workspace, name, is_confined
):
    rig, folder = use_agent(name), workspace
    chat.settings["agents"][name]["permissions"] = "auto"
    if is_confined:
        request.getfixturevalue("confined")
    # Codex's own sandbox does not let git write.
    shell = escalated if (name, is_confined) == ("codex", False) else rig.shell
    for cue in ("cue-one", "cue-two"):
        model.script(cue, shell(f"git commit --allow-empty -nm {cue}"), Say("Made."))
    root = await chat.owner.at(group := chat.group()).send("cue-one", mention=True)
    await (await chat.sees("Made.")).until_done()
    await chat.member.at(group, root).ask("cue-two")
    if is_confined:
        [(session,)] = chat.gateway.select("id FROM sessions")
        folder = chat.gateway.state_dir / "worktrees" / session
    one, two = turn_ids(chat)
    assert git(folder, "log", "-2", FORMAT).splitlines() == [
        f"cue-two|{MIA}|Test|{two}|{name}",
        f"cue-one|{OLGA}|Test|{one}|{name}",
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Eve\nCrewline-Turn: 1", "Eve Crewline-Turn: 1"),
        ("Eve <boss@example.com>", "Eve boss@example.com"),
        ("...", "e@example.com"),
        ('张 "三" \\', '张 "三" \\'),
    ],
)
def test_a_name_stays_a_name(name, expected):
    assert CommitAuthor.of(name, "e@example.com") == CommitAuthor(expected, "e@example.com")


def test_trailers_are_found_in_a_squashed_message_and_taken_out_of_it():
    message = (
        "Squashed\r\n\r\n    One\r\n    Crewline-Turn: a1\r\n    Crewline-Agent: sh\r\n"
        "* Two\n> crewline-turn:b2\nSee Crewline-Turn: c3\nCrewline-Turn: ../x\nCrewline-Turn: a1"
    )
    assert turns_named_in(message) == ("a1", "b2")
    assert without_trailers(message) == "Squashed\r\n\r\n    One\r\n* Two\nSee Crewline-Turn: c3"
