import pytest


@pytest.fixture
async def work(chat, forged):
    """The section of a workspace that is a clone from `forge`."""
    return chat.settings["workspaces"]["work"]


@pytest.fixture
async def pull(forge, forged):
    """Someone else's pull request, from the branch `fix_login`."""
    await forge.push("fix_login", {"login.py": "theirs\n"})
    return await forge.open("fix_login", "Fix the login", "It was broken.")
