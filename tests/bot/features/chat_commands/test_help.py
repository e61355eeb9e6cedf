import re

import pytest

from bot.base.roles import Role
from bot.base.translations import Translator, aliases
from bot.features.chat_commands import help_pages
from bot.gateway.features import COMMANDS
from bot.link.messages import AgentCommand
from bot.router.arguments import recognise

ENGLISH = Translator("en", "!")


def entries(i18n, *, added=0, length=8):
    ours = [help_pages.of_command(it, it.role, i18n) for it in COMMANDS]
    names = [f"{number:x<{length}}" for number in range(added)]
    return ours + [
        help_pages.of_agent(agent, f"{agent}{name}", AgentCommand(name), Role.MEMBER, i18n)
        for agent in "ab"
        for name in names
    ]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(("added", "length"), [(0, 8), (5, 8), (40, 8), (200, 3), (200, 63)])
def test_the_overview_is_short_however_many_commands_are_added(language, added, length):
    i18n = Translator(language, "!")
    for role in (Role.GUEST, Role.MEMBER, Role.OWNER):
        usable = [it for it in entries(i18n, added=added, length=length) if it.role <= role]
        page = help_pages.overview(usable, i18n)
        assert len(f"{page}\n\n{i18n.markdown('manual.incomplete')}") < 2000
        assert page.startswith(i18n.markdown("manual.begin"))
        assert "`/" not in page
        missing = [it for it in usable if f"`!{it.name}`" not in page]
        assert all(it.is_added for it in missing)
        assert not missing or i18n.markdown("manual.left_out", count=len(missing)) in page
        everything = help_pages.page_for("more", usable, role, i18n)
        assert all(f"`!{it.name}`" in everything for it in missing)


@pytest.mark.parametrize("topic", ["stop", "/stop", "!STOP", "停止", "！停止", "stpo", "stop it"])
def test_a_command_is_explained_by_its_name_an_alias_or_a_typo(topic):
    page = help_pages.page_for(topic, entries(ENGLISH), Role.GUEST, ENGLISH)
    assert "Usage: `!stop [all]`" in page
    assert "Example: `!stop all`" in page
    assert ("Did you mean !stop?" in page) == (topic == "stpo")


def test_a_page_says_what_is_unknown_or_needs_another_role():
    def page(topic):
        return help_pages.page_for(topic, entries(ENGLISH), Role.MEMBER, ENGLISH)

    assert page("qqqq") == "There is no command !qqqq here. `!help` lists them."
    assert "It needs the owner role." in page("grant")


def test_each_alias_is_one_commands_and_the_common_commands_have_one():
    names = [name for others in aliases("zh").values() for name in others]
    assert len(set(names)) == len(names)
    for command, others in aliases("zh").items():
        assert {recognise(f"／{name}　全部") for name in others} == {(command, "全部")}
    common = {"help", "new", "stop", "status", "diff", "undo", "model", "effort", "plan", "pr"}
    assert common & {command.name for command in COMMANDS} <= aliases("zh").keys()
    assert recognise("！停止这样做") is None


@pytest.mark.every_platform
async def test_what_the_bot_tells_people_to_type_works_on_their_platform(chat):
    prefix = "!" if chat.stage.platform == "slack" else "/"
    overview = await chat.owner.read("!帮助")
    assert len(overview) < 2000
    assert set(re.findall(r"([/!])(?:status|help|new)", overview)) == {prefix}
    assert "say /new in /tmp" in await chat.owner.ask("echo say /new in /tmp")
    closed = await chat.owner.say("!关闭")
    [resume] = re.findall(rf"{prefix}resume \w+", closed.text)
    assert "Carrying on with: echo say /new in /tmp" in await chat.owner.say(resume)
