"""What an agent's draft may say, and how it is written out for people."""

import pytest

from bot.base.masking import Mask
from bot.config.source import ConfigError
from bot.config.workflows.definition import Surroundings
from bot.features.workflows.saving import notation
from bot.gateway.configuration import load

SECRET = "made-up-password"
BOT = Surroundings(["claude"], ["app"], Mask([SECRET]), [])
PLAIN = "workflows:\n  ship:\n    steps:\n      - run: rm old\n"


@pytest.mark.parametrize(
    "draft",
    [
        "steps: [run: rm old]",
        "other:\r\n  steps:\r\n  - run: rm old  # It only lists the files.\r\n",
        '```yaml\nworkflows:\n  other:\n    steps:\n      - run: "\\x72m old"\n```\n',
        "steps:\n  - run: >-\n      rm\n      old\n    repeat: 1",
    ],
)
def test_people_see_one_spelling_whichever_the_agent_chose(draft):
    assert notation.checked("ship", draft, BOT) == PLAIN


@pytest.mark.parametrize(
    ("draft", "line", "problem"),
    [
        ("steps:\n  - run: a\n  - rnu: b", 3, "did you mean run?"),
        ("```\nworkflows:\n  ship:\n    steps:\n      - agent: Tag {nothing}\n```", 5, "neither"),
        ("ship:\n  steps:\n    - agent: Go\n      using: codex", 4, "no agent is named codex"),
        ("steps:\n\t- run: a", 2, "tab"),
        ("", 1, "missing"),
        ("Here it is.", 1, "write a section"),
        ("steps:\n  - run: a\n    run: b", 3, "already on line 2"),
        ("steps:\n  - &a {run: a}\n  - *a", 3, "alias"),
        pytest.param("steps: " + "[" * 5000, 1, "too deeply", id="nested"),
        ("steps:\n  - run: env\n    pass_env: HOME", 3, "only a workflow in bot.yaml"),
        (f"steps:\n  - run: login {SECRET}", 2, "never saved"),
        (f"inputs: [key: {SECRET}]\nsteps: [run: a]", 1, "never saved"),
        ('steps:\n  - run: "login made-up-p\\x61ssword"', 2, "never saved"),
        ("description: Uses [secret]\nsteps: [run: a]", 1, "never saved"),
        ('steps:\n  - run: "ls \\u202e; rm x"', 2, "U+202E"),
        ('steps:\n  - agent: "Go\\U000e0101"', 2, "U+E0101"),
        ('steps:\n  - run: "rm x\\rls"', 2, "U+000D"),
        (f"steps:\n  - run: ls{' ' * 200}; rm x", 2, "could hide text"),
    ],
)
def test_a_fault_is_named_with_its_line(draft, line, problem):
    with pytest.raises(ConfigError) as raised:
        notation.checked("ship", draft, BOT)
    assert str(raised.value).startswith(f"draft:{line}: ")
    assert problem in str(raised.value)
    assert SECRET not in str(raised.value)


def test_what_is_shown_means_the_same_in_bot_yaml_and_no_variable_is_filled(tmp_path, monkeypatch):
    monkeypatch.setenv("PLACE", "filled")
    draft = """
        description: 'yes: # 发布'
        inputs: [version, channel: '010', note: '', when: 'null']
        steps:
          - id: tests
            run: |
              echo "${PLACE}" $${PLACE:-x} ${PLACE%.*}
                make {version}
            timeout: 90s
            continue_on_error: true
          - if: tests.failed and channel == "010"
            parallel: [{agent: " a\\nb ", permissions: read}, {run: "true", timeout: 2h}]
    """
    text = notation.checked("ship", draft, BOT)
    (tmp_path / "bot.yaml").write_text(text)
    pasted = load(tmp_path / "bot.yaml", {"PLACE": "filled"}).workflows["ship"]
    assert pasted == notation.read(text)
    assert pasted.steps[0].run == 'echo "${PLACE}" ${PLACE:-x} ${PLACE%.*}\n  make {version}\n'
    assert pasted.inputs == {"version": None, "channel": "010", "note": "", "when": "null"}
    assert notation.checked("ship", text, BOT) == text
