"""Steps in checkouts of their own: side by side, or for another agent."""

import pytest

from bot.testing.gateway import eventually


@pytest.mark.parametrize("where", ["folder", "worktree", "clone"])
async def test_steps_run_at_once_and_their_work_comes_back(
    chat, define, repository, maker, critic, gates, where
):
    repository.commit(lines="\n".join("123456789"), gone="old")
    repository.section["worktrees"] = where == "worktree"
    if where == "clone":
        for agent in (maker, critic):
            agent.sandbox()
            agent.section["mounts"] += [f"{gates.folder}:rw"]
    gate = f"{gates.folder}/gate"
    define(f"""
    agent: maker
    steps:
      - run: echo begun > draft
      - parallel:
          - run: {gate} one; sed -i s/1/one/ lines && rm gone
          - steps:
              - {{agent: Work., id: work}}
              - run: cp draft copy; printf '\\0\\1' > binary; chmod +x binary
            using: critic
          - run: echo a > a; git add a; git commit -qm Add
          - {{run: touch never, if: 'false'}}
      - run: |
          set -ef; test -x binary
          echo $(git log --format=%s -3) / $(git status -s) / $(cat lines copy) / {{work}}
    """)
    critic.does(f"{gate} two; sed -i s/9/nine/ lines; git commit -qm Nine lines; echo worked")
    for name in ("one", "two"):
        gates.shut(name)
    card = await chat.owner.say("/workflow run release")
    for name in ("one", "two"):
        await gates.reached(name)
    for name in ("one", "two"):
        gates.open(name)
    await card.until("release: finished")
    log, *rest = card.text[card.text.rindex("Merge the work") :].partition("\n")[0].split(" / ")
    assert {"Nine", "Add"} <= {*log.split()}
    assert rest == [
        "D gone M lines ?? binary ?? copy ?? draft",
        "one 2 3 4 5 6 7 8 nine begun",
        "worked",
    ]
    checkouts = chat.gateway.state_dir / "worktrees"
    await eventually(lambda: len([*checkouts.glob("*.ready")]) == (where != "folder"))
    assert not chat.having("checkout")


async def test_a_conflict_changes_nothing_and_loses_nothing(chat, define, repository):
    repository.section["worktrees"] = False
    define("""
    steps:
      - parallel: [run: echo first > readme, run: echo second > readme; touch more]
      - run: echo $(cat readme; ls)
    """)
    card = await (await chat.owner.say("/workflow run release")).until("conflict with others")
    await (await card.click("Skip")).until("release: finished")
    assert "first readme" in card
    await chat.sees("so its checkout stays")
    checkouts = chat.gateway.state_dir / "worktrees"
    assert [file.read_text() for file in checkouts.glob("*/readme")] == ["second\n"]


async def test_without_a_repository_only_another_agent_shares_the_folder(
    chat, define, maker, critic
):
    chat.settings["default_agent"] = "maker"
    define("steps: [{agent: Write., using: critic}, parallel: [run: touch a, run: touch b]]")
    critic.does("touch written")
    await (await chat.owner.say("/workflow run release")).until("is not a git repository")
    assert [file.name for file in chat.workspace.iterdir()] == ["written"]
    assert not maker.prompts
