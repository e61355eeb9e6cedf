import pytest

from bot.testing.forges.github import GitHubSimulator
from bot.testing.forges.gitlab import GitLabSimulator


@pytest.fixture
async def forge():
    async with GitHubSimulator() as simulator:
        yield simulator


@pytest.fixture
async def gitlab():
    async with GitLabSimulator() as simulator:
        yield simulator


@pytest.fixture(params=["github", "gitlab", "gitea"])
def any_forge(request):
    """The stage of each forge in turn. Any but GitHub has a fixture of its own name."""
    return request.getfixturevalue("forge" if request.param == "github" else request.param)


@pytest.fixture
def use_forge(chat, git, default_folders):
    """Makes the chat's workspace a clone from a stage, and returns the workspace's `forge`."""

    async def use(stage):
        await stage.clone(chat.workspace)
        default_folders["forge"] = dict(stage.config)
        return default_folders["forge"]

    return use


@pytest.fixture
async def forged(forge, use_forge):
    """The chat's workspace is a clone from `forge`. Returns the workspace's `forge` section."""
    return await use_forge(forge)
