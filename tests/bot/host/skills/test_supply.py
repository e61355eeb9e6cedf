"""How skills reach a host, and how it keeps them."""

import os
import shutil
import signal

import pytest

from bot.host.skills.store import Lacking, SkillStore
from bot.host.workspaces import spares
from bot.link.peer import Peer
from bot.link.skills import PutSkill, Skill, SkillFile
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use

MAIN = SkillFile("SKILL.md", b'---\nname: "ship"\n---\nShip it.')


@pytest.fixture
def sent(monkeypatch):
    """The names of the skills that cross the link. After a None, the link loses everything."""
    names, send = [], Peer.send

    def watched(peer, command):
        if isinstance(command, PutSkill):
            names.append(command.skill.name)
        if not (names[1:] and None in names):
            send(peer, command)

    monkeypatch.setattr(Peer, "send", watched)
    return names


@pytest.mark.platforms("web")
async def test_a_skill_crosses_once_and_outlasts_restarts_and_damage(
    chat, claude, model, teach, sent
):
    store = chat.gateway.state_dir / "host/skills"
    await chat.owner.ask("cue-without")
    assert not store.exists()

    teach("ship")
    teach("lint")
    sent.append(None)
    card = await chat.owner.say("cue-lost")
    await eventually(lambda: len(sent) == 3)
    await chat.gateway.stop("gateway")
    sent.clear()
    await chat.start()
    assert "Done" in await card.until_done()
    assert model.heard("cue-lost", "About-ship-one", "About-lint-one")
    assert sorted(sent) == ["lint", "ship"]

    sent.clear()
    [file] = store.glob("sets/*/crewline/skills/ship/SKILL.md")
    file.unlink()
    file.write_text("Spoilt.")
    model.script("cue-mended", Use("Skill", {"skill": "crewline:ship"}))
    await chat.owner.ask("cue-mended")
    assert model.heard("cue-mended", "Body-ship-one")
    os.kill(host := chat.gateway.host_pid, signal.SIGKILL)
    await eventually(lambda: chat.gateway.host_pid != host)
    teach("lint", "two")
    await chat.restart()
    await chat.owner.ask("cue-changed")
    assert model.heard("cue-lost", "cue-changed", "About-lint-two")
    assert sent == ["lint"]

    shutil.rmtree(store)
    store.write_text("In the way.")
    assert "could not store the agent's skills" in await chat.owner.ask("cue-broken")


@pytest.mark.platforms("web")
async def test_another_machine_gets_skills_that_no_message_has_room_for(
    chat, claude, model, teach, machine, bubblewrap
):
    claude |= {"permissions": "auto", "sandbox": True}
    teach("ship", files={"big.txt": "line\n" * 400_000, "run.sh": "#!/bin/sh\necho Ran-$1"})
    far = await machine("far")
    await chat.owner.ask("cue-hello")
    [skill] = far.state_dir.glob("host/skills/sets/*/crewline/skills/ship")
    model.script("cue-run", Use("Bash", {"command": f"{skill}/run.sh $(wc -l < {skill}/big.txt)"}))
    await chat.owner.ask("cue-run")
    assert model.heard("About-ship-one", "Ran-400000")


@pytest.mark.platforms("web")
async def test_a_fork_and_an_agent_that_started_ahead_have_them(
    chat, claude, model, teach, origin, git, workspace, sent
):
    chat.settings["workspaces"]["work"]["worktrees"] = True
    for number in range(spares.MIN_FILES):
        (origin / str(number)).touch()
    git(origin, "add", ".")
    git(origin, "commit", "-qm", "Enough files for a spare")
    git(workspace, "pull", "-q")
    teach("ship")
    await chat.owner.ask("cue-first")
    await eventually(lambda: len([*chat.gateway.state_dir.glob("host/skills/sessions/*")]) == 2)
    for cue in ("cue-fork", "cue-next"):
        model.script(cue, Use("Skill", {"skill": "ship"}), Say(f"Did {cue}."))
    await chat.owner.say("/new")
    await chat.owner.ask("cue-next")
    assert model.heard("cue-next", "Body-ship-one")
    teach("ship", "two")
    await chat.owner.send("/fork cue-fork")
    await (await chat.sees("Did cue-fork.")).until_done()
    assert model.heard("cue-next", "cue-fork", "Body-ship-two")
    assert sent == ["ship", "ship"]


async def test_people_type_a_skill_as_a_command(chat, claude, model, teach, workspace):
    await chat.start()
    header = "argument-hint: <version>\nallowed-tools: Bash\n"
    teach("ship", header=header, body="[$0] !`touch made`")
    teach("review")
    teach("lint")
    teach("quiet", header="user-invocable: false\n")
    (workspace / ".claude/commands").mkdir(parents=True)
    (workspace / ".claude/commands/lint.md").write_text("The-repositorys")

    assert chat.spelled("`/ship <version>`") in await chat.owner.read("/help ship")
    card = await (await chat.owner.say("!ship 1.2")).until("Waiting for approval")
    await (await card.click("Deny")).until_done()
    assert model.heard("Body-ship-one [1.2] [`touch made` was not run")
    assert not (workspace / "made").exists()
    for typed, heard in ("!repo:review", "Body-review-one"), ("!lint", "The-repositorys"):
        assert "Done" in await chat.owner.ask(typed)
        assert model.heard(heard)
    assert "no command" in await chat.owner.say("/quiet")


@pytest.mark.platforms("web")
async def test_any_other_acp_agent_is_told_where_they_are(chat, teach):
    chat.use_puppet()
    teach("ship")
    teach("deploy", header="disable-model-invocation: true\n")
    card = await chat.owner.ask("hello")
    assert "ship: About-ship-one" in card
    assert "deploy" not in card


@pytest.mark.parametrize(
    ("name", "path"),
    [
        *(("ship", path) for path in ("../../out", "/out", "a/../../out", "", "a//b", "./a")),
        *((name, "file") for name in ("..", "../out", "/out", "")),
    ],
)
def test_a_path_that_leaves_its_skill_is_refused(tmp_path, name, path):
    store, skill = SkillStore(tmp_path), Skill(name, "Ships", (MAIN, SkillFile(path, b"x")))
    store.keep(skill)
    with pytest.raises(ValueError, match="skill"):
        store.open("session", [skill.digest()])
    assert not (tmp_path / "sets").exists()


def test_a_header_keeps_only_what_grants_nothing(tmp_path):
    kept = 'name: "ship"\ndescription: "发布 \\"it\\""\nuser-invocable: false\n'
    dropped = 'allowed-tools: "Bash"\nmodel: "opus"\nhooks:\n  a: b\narguments: "a", hooks: "b"\n'
    main = SkillFile("SKILL.md", f"---\n{dropped}{kept}---\nShip it.\n---\n".encode())
    store, skill = SkillStore(tmp_path), Skill("ship", "Ships", (main,))
    store.keep(skill)
    written = store.open("session", [skill.digest()]).file_of("ship").read_text()
    assert written == f"---\n{kept}---\nShip it.\n---\n"


def test_a_sweep_leaves_what_a_recent_session_has(tmp_path):
    store = SkillStore(tmp_path)
    shared, old = (Skill(name, "Ships", (MAIN,)) for name in ("shared", "old"))
    for skill in (shared, old):
        store.keep(skill)
    gone = store.open("idle", [shared.digest(), old.digest()])
    kept = store.open("busy", [shared.digest()])
    os.utime(tmp_path / "sessions/idle", (0, 0))
    store.sweep(3600)
    assert gone.root.exists()
    for found in (gone, kept):
        os.utime(found.root.parent, (0, 0))
    store.sweep(3600)
    assert (gone.root.exists(), kept.file_of("shared").exists()) == (False, True)
    assert (store.reopen("idle"), store.reopen("busy")) == (None, kept)
    with pytest.raises(Lacking) as lacking:
        store.open("idle", [shared.digest(), old.digest()])
    assert lacking.value.digests == (old.digest(),)
