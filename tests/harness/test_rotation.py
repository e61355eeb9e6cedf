import subprocess
import sys

import pytest

TESTS = """
import pytest

pytestmark = pytest.mark.parametrize("chat_platform", ["slack", "lark"])

@pytest.mark.parametrize("case", [["a"], ["b"]])
def test_plain(chat_platform, case): ...

@pytest.mark.every_platform
def test_dependent(chat_platform): ...

@pytest.mark.every_platform
@pytest.mark.rotates("agent")
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_agents(chat_platform, agent): ...
"""


@pytest.fixture
def collect(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)

    def collect(*options):
        argv = sys.executable, "-m", "pytest", "-p", "tests.harness.rotation", "--co", "-q"
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        said = subprocess.check_output((*argv, *options), cwd=tmp_path, env=env, text=True)
        return {line.partition("::")[2] for line in said.splitlines() if "::" in line}

    return collect


def test_each_case_runs_once_and_the_rotations_cover_the_whole_matrix(collect):
    first, second = collect("--rotation", "0"), collect("--rotation", "1")
    assert len(first) == len(second) == 6
    assert first & second == {"test_dependent[slack]", "test_dependent[lark]"}
    assert first | second == collect("--all-variants")


def test_a_variant_that_is_asked_for_runs_in_any_rotation(collect):
    for rotation in "01":
        found = collect("--rotation", rotation, "-k", "plain and lark")
        assert found == {"test_plain[case0-lark]", "test_plain[case1-lark]"}


def test_an_occasional_test_runs_in_one_rotation_of_three_or_when_named(collect, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest\ndef test_usual(): ...\n@pytest.mark.occasional\ndef test_slow(): ..."
    )
    assert sum("test_slow" in collect("--rotation", rotation) for rotation in "012") == 1
    assert all("test_slow" in collect("--rotation", rotation, "-k", "slow") for rotation in "01")
