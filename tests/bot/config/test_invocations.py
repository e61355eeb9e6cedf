"""A schedule or a webhook that names a workflow, and the line that a mistake is reported at."""

import pytest

from bot.config.source import ConfigError
from bot.gateway.configuration import load

WORKFLOW = """\
workflows:
  release: {inputs: [version, channel: stable], agent: claude, steps: [run: make]}
"""
HEADS = {
    "schedules": "schedules:\n  it:\n    chat: C1\n    when: every 2h\n",
    "webhooks": "webhooks:\n  it:\n    chat: C1\n    token: made-up-token\n",
}


def read(tmp_path, section, *lines):
    """The lines begin at line 7."""
    body = "".join(f"    {line}\n" for line in lines)
    (tmp_path / "bot.yaml").write_text(WORKFLOW + HEADS[section] + body)
    return getattr(load(tmp_path / "bot.yaml", {"PATH": ""}), section)["it"]


@pytest.mark.parametrize("section", HEADS)
@pytest.mark.parametrize(
    ("lines", "line", "said"),
    [
        (["workflow: relaese"], 7, "no workflow is named relaese; did you mean release?"),
        (["workflow: release", "inputs:", "  version: a", "  chanel: b"], 10, "mean channel?"),
        (["workflow: release", "inputs: {channel: b}"], 8, "needs a value for version"),
        (["workflow: release", "inputs: {version: ''}"], 8, "empty"),
        (["workflow: release", "inputs: {version: a}", "agent: codex"], 9, "uses claude"),
        (["workflow: release", "REQUEST: Go."], 7, "not both"),
        (["REQUEST: Go.", "inputs: {version: a}"], 8, "these are for a `workflow`"),
        ([], 4, "missing"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, section, lines, line, said):
    key = "task" if section == "schedules" else "instruction"
    with pytest.raises(ConfigError) as raised:
        read(tmp_path, section, *(it.replace("REQUEST", key) for it in lines))
    assert f"bot.yaml:{line}: {section}.it." in str(raised.value)
    assert said in str(raised.value)


def test_only_a_webhook_can_leave_its_inputs_to_the_body(tmp_path):
    assert read(tmp_path, "webhooks", "workflow: release").inputs is None
    with pytest.raises(ConfigError, match=r"bot.yaml:7: .*needs a value for version"):
        read(tmp_path, "schedules", "workflow: release")
    given = read(tmp_path, "schedules", "workflow: release", "inputs: {version: 1.10}")
    assert given.inputs == {"version": "1.10"}
