"""A workflow's definition: what it may say, and the line that a mistake is reported at."""

import subprocess
import textwrap

import pytest

from bot.config.source import ConfigError
from bot.config.workflows import commands, conditions
from bot.gateway.configuration import load

NASTY = "a  b; touch pwned $(touch pwned) `touch pwned` 'c' \"d\" * \\ {other}\nEOF\n$HOME"
SECRET = "made-up-secret-value"


@pytest.fixture
def read(tmp_path):
    def read(steps, inputs="[version]"):
        """The steps begin on line 5."""
        head = f"workflows:\n  release:\n    inputs: {inputs}\n    steps:\n"
        (tmp_path / "bot.yaml").write_text(head + textwrap.indent(steps, "      "))
        return load(tmp_path / "bot.yaml", {"PATH": "", "PYPI_TOKEN": SECRET}).workflows["release"]

    return read


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("version", {"version": None}),
        ("[version, channel: stable]", {"version": None, "channel": "stable"}),
        ("{version: 1.10, notes: ''}", {"version": "1.10", "notes": ""}),
    ],
)
def test_inputs_are_names_with_or_without_a_default(read, inputs, expected):
    assert read("- agent: Write the notes for {version}.", inputs).inputs == expected


@pytest.mark.parametrize(
    ("steps", "line", "said"),
    [
        ("- run: make\n- agnet: Tag it.", 6, "did you mean agent?"),
        ("- run: make\n  agent: codex", 5, "`using` names a step's agent"),
        ("- id: tests", 5, "say what this step does"),
        ("- make test", 5, "write a section"),
        ("- run: ' '", 5, "this is empty"),
        ("- run: {version}", 5, "put the whole text in quotes"),
        ("- run: make\n- approve: Ship {verison}?", 6, "did you mean version?"),
        ("- agent: Read {t}.\n- {run: make, id: t}", 5, "nor an earlier step's `id`"),
        ("- {run: make, id: t}\n- agent: Read {t.outptu}.", 6, "did you mean output?"),
        ("- run: awk '{print}' file", 5, "write {{print}}"),
        ("- {run: make, id: t}\n- {run: make, id: T}", 6, "choose another"),
        ("- {run: make, id: my-tests}", 5, "is no name"),
        ("- agent: Go.\n  using: codx", 6, "did you mean codex?"),
        ("- run: make\n  using: codex", 6, "this is only for: agent, steps"),
        ("- run: make\n  if: version = 1", 6, "write a condition such as"),
        ("- run: make\n  if: __import__('os')", 6, "write a condition such as"),
        ("- run: make\n  if: version == beta", 6, "a text goes in quotes"),
        ("- {run: make, id: t}\n- run: fix\n  if: t.failed", 7, "continue_on_error"),
        ("- run: make\n  repeat: 11", 6, "10"),
        ("- run: make\n  until: version", 6, "add `repeat`"),
        ("- parallel:\n  - {run: a, id: a}\n  - run: b {a}", 7, "nor an earlier step's"),
        ("- parallel:\n  - run: a\n  - approve: Go?", 7, "move it after them"),
        ("- steps:\n  - steps:\n    - steps: [run: a]", 7, "nest at most"),
        ("- run: a\n" * 41, 4, "at most 40 steps"),
        ("- {repeat: 10, steps: [{repeat: 10, steps: [run: a, run: b, run: c]}]}", 4, "over 200"),
        ("- run: publish --token ${PYPI_TOKEN}", 5, "pass_env"),
        ("- run: echo 'a {version}", 5, "not a valid shell command"),
        ("- run: sh -c 'echo {version}'", 5, "INPUT_VERSION"),
        ('- run: env A=1 /bin/bash -ec "echo {version}"', 5, "run as code"),
        ("- run: python3 -c \"print('{version}')\"", 5, "run as code"),
        ("- run: sh -c -x 'echo {version}'", 5, "run as code"),
        ("- run: echo deploy {version} | sudo bash -s", 5, "run as code"),
        ("- run: '[[ {version} -gt 1 ]]'", 5, "run as code"),
        ("- run: eval echo {version}", 5, "run as code"),
        ("- run: ssh box deploy {version}", 5, "run as code"),
        ("- run: echo $(( {version} + 1 ))", 5, "run as code"),
        ("- run: '{version} now'", 5, "run as code"),
        ("- run: |\n    sh <<EOF\n    echo {version}\n    EOF", 5, "run as code"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, steps, line, said):
    with pytest.raises(ConfigError) as error:
        read(steps)
    (problem,) = str(error.value).splitlines()
    assert f"bot.yaml:{line}: workflows.release." in problem
    assert said in problem
    assert SECRET not in problem


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("printf %s {v}", NASTY),
        ('printf %s "<{v}>"', f"<{NASTY}>"),
        ("printf %s '<{v}>'", f"<{NASTY}>"),
        ("printf %s é-{v}{v}x", f"é-{NASTY}{NASTY}x"),
        ('printf %s "$(printf %s {v})"', NASTY),
        ("printf %s \"$(printf %s '{v}')\"", NASTY),
        ('A={v}; printf %s "$A"', NASTY),
        ("printf %s {v} | sh -c cat", NASTY),
        ("cat <<EOF\n'{v}'\nEOF", f"'{NASTY}'\n"),
        ("sh -c 'printf %s \"$1\"' sh {v}", NASTY),
        ("printf %s {{v}} {} HEAD^{commit} pkg@{v}", f"{{v}}{{}}HEAD^{{commit}}pkg@{NASTY}"),
    ],
)
def test_a_value_reaches_a_command_as_data_in_any_quotes(tmp_path, command, expected):
    script, _ = commands.bind(command, {"v": "v"}.get)
    env = {"INPUT_V": NASTY, "PATH": "/usr/bin:/bin"}
    assert subprocess.check_output(["sh", "-c", script], cwd=tmp_path, env=env).decode() == expected
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("t.failed", True),
        ("not t.failed or dry_run", False),
        ("t.exit_code == 2 and channel != 'beta'", True),
        ('"FAIL" in t.output', True),
        ("'FAIL' not in t.output", False),
        ('{channel} == "stable"', True),
        ("t.failed == true", True),
        ("trick", True),
        ("trick == 'x'", False),
    ],
)
def test_conditions(condition, expected):
    values = {"t.failed": "true", "t.exit_code": "2", "t.output": "1 FAIL\n", "dry_run": "No"}
    values |= {"channel": "stable", "trick": "'x' or true"}
    assert conditions.holds(condition, values.__getitem__) is expected
