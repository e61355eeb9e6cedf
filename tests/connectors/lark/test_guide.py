from pathlib import Path

import pytest

from bot.gateway.configuration import load
from bot.testing.registration import LarkWithRegistration
from connectors.guide import SetupError
from connectors.lark import guide
from connectors.lark.registration import register
from connectors.lark.scopes import OTHER_BOTS
from connectors.lark.settings import Settings
from connectors.network import Network

MANUAL = (Path(__file__).parents[3] / "docs/lark.md").read_text()
ADDONS = {"scopes": {"tenant": ["im:resource"]}}


@pytest.fixture
async def lark():
    async with LarkWithRegistration() as simulator:
        yield simulator


async def test_whoever_scans_the_code_owns_the_lark_bot(site, terminal, lark, first_answer):
    lark.brand = "lark"
    urls = "--registration-url", lark.url, "--registration-url", f"{lark.url}/lark"
    screen = await terminal("--platform", "lark", "--api-url", lark.settings()["api_url"], *urls)
    await screen.answer("Folder")
    await screen.answer("team")
    await screen.answer("How")
    await screen.shows("Waiting")
    lark.decline()
    await screen.shows("declined")
    await screen.answer("How", "scan")
    link = await screen.shows(r"http://\S+\n")
    await screen.shows("█")
    asked = lark.scan(link, me := lark.person("me"))
    await screen.shows("crewline doctor")

    assert await screen.process.wait() == 0
    assert "im.message.recalled_v1" in asked["events"]["items"]["tenant"]
    assert "contact:user.base:readonly" in asked["scopes"]["tenant"]
    assert lark.tenant.app_secret not in screen.screen + site.config.read_text()
    assert load(site.config, site.environ).bots["lark"].owners == (me,)
    assert await first_answer(lark, me)


async def test_ctrl_c_after_pasting_a_lark_secret_changes_nothing(site, terminal, lark):
    screen = await terminal(
        "--platform", "lark", "--api-url", lark.settings()["api_url"], "--workspace", ""
    )
    await screen.answer("team")
    await screen.answer("How", "paste")
    await screen.answer("App ID", lark.tenant.app_id)
    await screen.answer("App Secret", lark.tenant.app_secret)
    await screen.shows("The credentials work")
    await screen.shows("Owners.*: ")
    screen.interrupt()
    await screen.shows("Nothing was changed")

    assert await screen.process.wait() == 130
    assert lark.tenant.app_secret not in screen.screen
    assert not [path for path in site.config.parent.iterdir() if path.is_file()]


def test_the_manual_gives_each_scope_its_reason():
    for scope in guide.GUIDE.scopes:
        assert f"| `{scope.name}` | {scope.reason} |" in MANUAL


def test_the_manual_lists_the_events():
    assert all(f"`{name}`" in MANUAL for name in (*guide.EVENTS, *guide.CALLBACKS))


@pytest.fixture
def lacking(lark):
    async def identify():
        section = {key: value for key, value in lark.settings().items() if key != "platform"}
        account = await guide.identify(Settings(**section), Network({}))
        return account.lacks(guide.GUIDE.needs([]))

    return identify


async def test_a_scope_that_waits_for_approval_is_lacking(lark, lacking):
    lark.tenant.scopes ^= {"im:resource", OTHER_BOTS}
    lark.tenant.unapproved_scopes = {"im:resource"}
    assert [(scope.name, scope.is_optional) for scope in await lacking()] == [
        ("im:resource", False)
    ]


async def test_a_small_app_with_wide_scopes_lacks_only_optional_ones(lark, lacking):
    hearing = {"im:message.p2p_msg", "im:message.group_at_msg:readonly"}
    lark.tenant.scopes = {"im:message", "im:resource", "im:chat", *hearing}
    missing = await lacking()
    assert all(scope.is_optional and not scope.name.startswith("im:chat") for scope in missing)
    assert "docs:document.content:read" in [scope.name for scope in missing]


async def test_polling_for_the_scan_goes_on_after_a_fault(lark, ann):
    lark.failing_polls = 2
    made = await register(Network({}), [lark.url], ADDONS, lambda link: lark.scan(link, ann))
    assert (made.owner, lark.failing_polls) == (ann, 0)


async def test_polling_that_keeps_failing_ends_when_the_code_expires(lark):
    lark.failing_polls, lark.code_lasts = 10**6, 0.2
    with pytest.raises(SetupError, match=r"expired.*HTTP 502"):
        await register(Network({}), [lark.url], ADDONS, lambda link: None)
