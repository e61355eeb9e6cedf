"""Rules and masking hold with no setting made for it."""

import pytest

on_slack = pytest.mark.platforms("slack")


@pytest.mark.elsewhere
async def test_the_secrets_of_a_workspace_never_reach_the_chat(chat, workspace):
    lines = (
        "DATABASE_URL=postgres://app:made-up-pw@db/app",
        "MAIL_PASS=made-up-too",
        "NAME=the-name",
    )
    (workspace / ".env").write_text("\n".join(lines))
    card = await chat.owner.ask("cat .env; . ./.env; echo; echo $MAIL_PASS")
    assert "app:[secret]@db" in card
    assert "NAME=the-name" in card
    assert not chat.having("made-up")


@on_slack
async def test_a_known_secret_that_begins_like_a_key_is_masked_whole(chat):
    chat.gateway.environ["DEPLOY_TOKEN"] = secret = "sk-MadeUp0123456789madeup%its-tail"
    assert "[secret]" in await chat.owner.ask(f"echo {secret}")
    assert not chat.having("its-tail")


async def test_a_read_rule_holds_for_commands_under_auto(chat, workspace):
    (workspace / "prod.env").write_text("the content")
    await chat.owner.say("/permissions deny read:*.env")
    for command in ("cat p*", "grep -r the ."):
        assert "rules forbid it" in await chat.owner.ask(command)
    assert "prod.env" in await chat.owner.ask("ls")
    assert not chat.having("the content")


async def test_nothing_runs_in_a_workspace_that_has_left_bot_yaml(chat, workspace, tmp_path):
    await chat.owner.ask("true")
    chat.settings["workspaces"] = {"around": {"path": tmp_path / "other", "create": True}}
    await chat.restart()
    assert "work, is no longer in bot.yaml" in await chat.owner.ask("touch made")
    assert not (workspace / "made").exists()
    await chat.owner.say("/repo around")
    assert "Done" in await chat.owner.ask("touch made")
    assert (tmp_path / "other/made").exists()


@on_slack
@pytest.mark.usefixtures("asking")
async def test_a_waiting_request_ends_with_its_workspace(chat, workspace, tmp_path):
    card = await (await chat.owner.say("touch made")).until("Waiting for approval")
    chat.settings["workspaces"] = {"other": {"path": tmp_path / "other", "create": True}}
    await chat.restart()
    assert "no longer in bot.yaml" in await card.until_done()
    assert not (workspace / "made").exists()


@on_slack
async def test_a_rule_from_the_chat_follows_its_workspace_to_a_new_name(chat):
    await chat.owner.say("/permissions deny touch")
    await chat.owner.ask("true")
    chat.settings["workspaces"] = {"renamed": chat.settings["workspaces"]["work"]}
    await chat.restart()
    assert "rules forbid it" in await chat.owner.ask("touch made")
    await chat.owner.say("/new")
    assert "rules forbid it" in await chat.owner.ask("touch made")
