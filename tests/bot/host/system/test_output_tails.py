"""The end of a program's output is cut from its text, and never through a terminal code."""

import pytest

from bot.host.repository import checks
from bot.host.system.site import Site
from bot.link.repository import Check

NOISY = r"""
echo cause; for n in $(seq 2000); do printf '\033[32m%s%%\033[0m\r' $n; done
printf '\033]8;;file:///a\007failed\033]8;;\007'
"""


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, tmp_path / "record")


async def test_a_progress_bar_does_not_crowd_out_a_checks_output(site):
    assert (await checks.run(site, Check(command=NOISY, seconds=60))).output == "cause\nfailed"


async def test_a_progress_bar_does_not_crowd_out_a_programs_errors(site):
    process = await site.start(("sh", "-c", f"exec >&2; {NOISY}"), {})
    await process.wait()
    assert process.errors == "cause\nfailed"
