import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from bot.cli.setup import lark, slack
from bot.cli.setup.platforms import guide_for

DOCS = Path(__file__).parents[4] / "docs"


def test_the_manuals_manifest_is_the_generated_one():
    written = re.search(r"```yaml\n(.*?)```", (DOCS / "slack.md").read_text(), re.DOTALL)[1]
    assert YAML(typ="safe").load(written) == slack.manifest(slack.GUIDE.needs([]))


@pytest.mark.parametrize("platform", ["slack", "lark"])
def test_the_manual_gives_each_scope_its_reason(platform):
    manual = (DOCS / f"{platform}.md").read_text()
    for scope in guide_for(platform).scopes:
        assert f"| `{scope.name}` | {scope.reason} |" in manual


def test_the_manual_lists_larks_events():
    manual = (DOCS / "lark.md").read_text()
    assert all(f"`{name}`" in manual for name in (*lark.EVENTS, *lark.CALLBACKS))


def test_a_scope_is_asked_for_only_when_members_need_it():
    def extra(*members):
        return {scope.name for scope in {*slack.GUIDE.needs(members)} - {*slack.GUIDE.needs([])}}

    assert extra("U02MEMBER") == set()
    assert extra("a@example.com") == {"users:read.email"}
    assert extra("group:S04DEVS") == {"usergroups:read"}
