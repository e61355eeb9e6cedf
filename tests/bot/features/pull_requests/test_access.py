"""A forge that is inferred from the remote, and where its token may go."""

import pytest

pytestmark = pytest.mark.platforms("slack")


async def open_one(chat, stage):
    await chat.owner.ask("echo 1 > retry.py")
    await chat.owner.send("/pr Retry uploads")
    card = await chat.sees("Checks")
    [pull] = await stage.pull_requests()
    return card, pull


def files_with(secret, folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if secret.encode() in path.read_bytes()]


async def test_repository_under_a_root_needs_only_the_usual_variable(chat, gitlab, tmp_path):
    await gitlab.clone(tmp_path / "src" / "app")
    chat.settings["repos"] = {"roots": [tmp_path / "src"], "worktrees": True}
    chat.gateway.environ |= {"GITLAB_HOST": gitlab.url, "GITLAB_TOKEN": gitlab.token}
    await chat.owner.say("/repo app")
    card, pull = await open_one(chat, gitlab)

    await chat.gateway.stop("gateway")
    await gitlab.check(pull.commit, "test", "passed")
    await chat.start()
    await card.until("1 passed")
    environment = await chat.owner.ask(
        "env | grep -c TOKEN; grep -c TOKEN /proc/$PPID/environ; true"
    )
    assert environment.text.split().count("0") == 2
    assert not files_with(gitlab.token, tmp_path)


async def test_new_token_is_not_sent_to_the_old_forge(chat, gitlab, forge, git, default_folders):
    await gitlab.push("main", {"package/a.py": ""})
    await gitlab.clone(chat.workspace)
    default_folders |= {"path": chat.workspace / "package", "worktrees": True}
    default_folders["forge"] = {"kind": "gitlab", "token": gitlab.token, "poll_every": 0.2}
    card, pull = await open_one(chat, gitlab)
    await chat.restart()
    await gitlab.check(pull.commit, "test", "passed")
    await card.until("1 passed")

    await chat.gateway.stop("gateway")
    git(chat.workspace, "remote", "set-url", "origin", forge.clone_url())
    default_folders["forge"] |= {"kind": "github", "token": forge.token}
    gitlab.requests.clear()
    await chat.start()
    await card.until("no longer at")
    assert not [request for request in gitlab.requests if not request.is_git]


async def test_token_of_an_app_is_masked_and_never_stored(chat, forge, forged, default_folders):
    default_folders |= {"worktrees": True, "forge": forge.app_config}
    await open_one(chat, forge)
    [token] = forge.installation_tokens
    assert not files_with(token, chat.gateway.state_dir)
    answer = await chat.owner.ask(f"printf 'is %s%s' {token[:9]} {token[9:]}")
    assert "is [secret]" in answer
