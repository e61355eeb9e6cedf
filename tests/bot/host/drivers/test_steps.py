"""Each tool call is stored with its output, bounded and masked."""

import pytest

from bot.host.turns import steps
from bot.host.turns.steps import StepLog
from bot.testing.model import Say

SECRET = "made-up-secret-0123456789"


@pytest.mark.platforms("web")
@pytest.mark.timeout(300)
@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "kimi", "gemini"])
async def test_each_agent_reports_what_its_tools_printed(chat, name, use_agent, model, workspace):
    rig = use_agent(name)
    chat.settings["agents"][name]["permissions"] = "auto"
    chat.gateway.environ["DEPLOY_TOKEN"] = SECRET
    (workspace / "notes").write_text(f"the lamp is lit {SECRET}\n")
    model.script("cue-read", rig.shell("cat notes"), Say("Read it."))
    await chat.owner.ask("cue-read")
    [(title, state, output)] = chat.gateway.select("title, state, output FROM turn_steps")
    assert ("cat notes" in title, state) == (True, "done")
    assert "the lamp is lit [secret]" in output


def test_a_step_is_news_once_for_each_change_and_an_id_may_come_again():
    log = StepLog()
    log.begin("a", "make")
    assert [step.state for step in log.take_news()] == ["running"]
    log.begin("a", "make")
    assert log.take_news() == ()
    log.end("a", "failed", "\x1b[1;31mno\x1b[0m rule\x00\n")
    log.begin("a", "make all")
    first, second = log.take_news()
    assert (first.number, first.state, first.output) == (1, "failed", "no rule")
    assert (second.number, second.title) == (2, "make all")


def test_output_is_bounded_for_a_step_and_for_a_turn():
    log = StepLog()
    for number in range(steps.MAX_RECORDED + 1):
        log.begin(str(number), "cat")
        log.end(str(number), "done", f"<{'x' * steps.MAX_OUTPUT}>")
    news = log.take_news()
    sizes = [len(step.output + step.output_end) for step in news]
    assert len(news) == steps.MAX_RECORDED
    assert (sizes[0], sizes[-1]) == (steps.MAX_OUTPUT, steps.SHORT_OUTPUT)
    assert all(step.output[0] + step.output_end[-1] == "<>" for step in news)
    assert sum(sizes) <= 2 * steps.TURN_BUDGET
