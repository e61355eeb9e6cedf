"""The check of the simulator against GitHub's description is on, and finds what is wrong."""

import aiohttp
import pytest

from bot.testing.forges.github.shapes import Shapes
from bot.testing.parts import missing
from tests.harness.github_conformance import DESCRIPTION, mismatches

PULLS = "/repos/{owner}/{repo}/pulls"
MERGE = PULLS + "/{pull_number}/merge"
MERGED = {"merged": True, "sha": "abc", "message": "Merged"}


@pytest.fixture(autouse=True)
def installed():
    if not DESCRIPTION.exists():
        missing("GitHub's OpenAPI description", "run `make .tools/github-api.json`")


@pytest.mark.parametrize(
    ("traffic", "mismatch"),
    [
        (("POST", MERGE, {}, None, 200, MERGED), "no such operation"),
        (("PUT", MERGE, {}, None, 201, MERGED), "no such status"),
        (("PUT", MERGE, {}, {"merge_method": "fast"}, 200, MERGED), "'fast' is not one of"),
        (("PUT", MERGE, {}, {"commit": "abc"}, 200, MERGED), "'commit' was unexpected"),
        (("PUT", MERGE, {}, None, 200, {**MERGED, "sha": None}), "None is not of type"),
        (("GET", PULLS, {"limit": "5"}, None, 200, []), "'limit' was unexpected"),
        (("GET", PULLS, {"state": "merged"}, None, 200, []), "'merged' is not one of"),
    ],
)
def test_what_github_does_not_describe_is_a_mismatch(traffic, mismatch):
    [found] = mismatches(*traffic)
    assert mismatch in found


async def test_the_simulators_traffic_is_checked(forge, github_mismatches, monkeypatch):
    monkeypatch.setattr(Shapes, "user", lambda shapes, login: {"login": login})
    headers = {"Authorization": f"Bearer {forge.token}"}
    async with aiohttp.request("GET", f"{forge.api_url}/repos/acme/app", headers=headers):
        assert any("$.owner: 'id' is a required" in found for found in github_mismatches)
    github_mismatches.clear()
