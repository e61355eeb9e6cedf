"""The files in examples/workflows run to their end, on a real repository with real commands."""

import shutil
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.harness.agent_scripts import Agent

pytestmark = pytest.mark.platforms("slack")

EXAMPLES = Path(__file__).parents[4] / "examples" / "workflows"


def use(chat, name):
    chat.settings |= YAML(typ="safe").load(EXAMPLES / f"{name}.yaml")


@pytest.mark.parametrize("name", sorted(file.stem for file in EXAMPLES.iterdir()))
async def test_an_example_is_a_valid_bot_yaml_as_it_is(site, crewline, name):
    shutil.copy(EXAMPLES / f"{name}.yaml", site.config)
    checked = await crewline("check")
    assert checked.exit_code == 0, checked.output


@pytest.mark.parametrize("is_confined", [True, False])
async def test_release(chat, repository, maker, tmp_path, request, is_confined):
    use(chat, "release")
    if is_confined:
        request.getfixturevalue("bubblewrap")
        maker.section["sandbox"] = None
    repository.commit(VERSION="1.0", Makefile="test:\n\tgrep -x 1.1 VERSION")
    repository.git("tag", "v1.0")
    repository.git("clone", "-q", "--bare", ".", origin := tmp_path / "origin.git")
    repository.git("remote", "add", "origin", origin)
    maker.does("echo '## 1.1: Faster.' | tee CHANGELOG.md")
    person, tag = (chat.member, "") if is_confined else (chat.owner, "tag=yes")

    refused = await person.say("/workflow run release version=1.0")
    await (await (await refused.until("released already")).click("Stop")).until("stopped")
    await person.send(f"/workflow run release version=1.1 {tag}")
    card = await chat.sees("release: waiting for approval")
    assert "1.1: Faster." in card
    assert not repository.git("branch", "--list", "crewline/*", inside=origin)
    await (await card.click("Approve", by=person)).until("release: finished")

    [pushed] = repository.git("branch", "--list", "crewline/*", inside=origin).split()
    shown = repository.git("show", "--format=%s", pushed, inside=origin)
    assert shown.startswith("Release 1.1")
    assert "+## 1.1: Faster." in shown
    assert "-1.0\n+1.1" in shown
    assert repository.git("tag", "--points-at", pushed, inside=origin) == "v1.1" * bool(tag)


async def test_update(chat, repository, maker, tmp_path):
    use(chat, "update")
    reviewer = Agent(chat, "codex", tmp_path)
    chat.settings["default_agent"] = "maker"
    repository.commit(
        **{"requirements.txt": "greeter==1.0\nother==3", "app.sh": "hello"},
        **{"greeter-1.0.sh": "hello() { :; }", "greeter-2.0.sh": "greet() { :; }"},
        Makefile="test:\n\t. ./greeter-$$(sed -n s/greeter==//p requirements.txt).sh && . ./app.sh",
    )
    maker.does("echo great > app.sh", "echo greet > app.sh")
    reviewer.does("echo It now calls $(cat app.sh).")

    await (await chat.owner.say("/workflow run update package=greeter version=1.0")).until(
        "update: finished"
    )
    assert not maker.prompts
    card = await chat.owner.say("/workflow run update package=greeter version=2.0")
    await card.until("waiting for approval")
    assert "round 3 of 3" in card
    assert "It now calls greet." in card
    assert "hello: " in maker.prompts[0]
    await (await card.click("Approve")).until("update: finished")
    [branch] = repository.ours
    assert repository.git("log", "-1", "--format=%s", branch) == "Update greeter to 2.0"
    assert repository.git("show", f"{branch}:requirements.txt") == "greeter==2.0\nother==3"
    assert repository.git("show", f"{branch}:app.sh") == "greet"


async def test_triage(chat, repository, maker, outside, tmp_path):
    use(chat, "triage")
    token = "made-up-for-the-hook"
    chat.settings["webhooks"] = {"ci": {"token": token, "chat": outside.chat, "workflow": "triage"}}
    (python := tmp_path / "bin" / "python3").parent.mkdir()
    python.write_text(f'#!/bin/sh\nPYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    chat.gateway.environ["PATH"] = f"{python.parent}:{chat.gateway.environ['PATH']}"
    tests = "def test_total():\n    assert 2 + 2 == 5\n\ndef test_empty():\n    assert not []"
    repository.commit(**{"test_cart.py": tests})
    maker.section["flavour"] = "gemini"  # That has the mode `read`.
    maker.does("echo The sum is wrong.", "echo Nothing varies.")

    body = {"test": "test_cart.py::test_total"}
    assert (await outside.call("POST", "/hooks/ci", token, json=body))[0] == 202
    assert "round 3 of 3" in await chat.sees("triage: finished")
    await chat.sees("The sum is wrong.")
    assert "assert (2 + 2) == 5" in maker.prompts[0]
    assert "Write test_cart.py" in maker.prompts[0]

    card = await chat.owner.say("/workflow run triage test=test_cart.py::test_empty")
    assert "round 1 of 3" in await card.until("triage: finished")
    assert "has passed here" in maker.prompts[1]
