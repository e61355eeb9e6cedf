from dataclasses import replace

import pytest

from bot.testing.slack import methods
from connectors.card import MAX_LINE, Card, Step
from connectors.errors import Refused, UnknownCode

STEPS = (
    Step(title="Read <a.py>", state="done"),
    Step(title="make", state="failed"),
    Step(title="make test", state="running"),
)
CARD = Card(steps=STEPS, text="Working", is_live=True)
SEEN = "✓ Read <a.py>\n✗ make\n▸ make test\nWorking"


def first_blocks(slack, here):
    return [
        message["blocks"][0] for message in slack.workspace.channels[here.chat].messages.values()
    ]


async def test_steps_are_a_plan(slack, connector, here):
    await connector.post(here, CARD, key="k")
    [plan] = first_blocks(slack, here)
    assert (plan["type"], plan["title"], slack.shown[0].text) == ("plan", "make test", SEEN)
    assert [task["status"] for task in plan["tasks"]] == ["complete", "error", "in_progress"]
    assert [message.text for message in await connector.history(here, limit=1)] == ["Working"]


async def test_the_longest_and_the_shortest_titles_fit(slack, connector, here):
    steps = Step(title="", state="done"), Step(title="x" * MAX_LINE, state="done")
    await connector.post(here, Card(steps=steps), key="k")
    assert (first_blocks(slack, here)[0]["type"], slack.refusals) == ("plan", [])


@pytest.mark.parametrize("first", ["post", "edit"])
async def test_a_refused_plan_is_tried_once(slack, connector, here, first, caplog):
    slack.workspace.takes_plans = False
    sent = await connector.post(here, CARD if first == "post" else Card(text="…"), key="1")
    await connector.edit(sent, CARD)
    await connector.post(here, CARD, key="2")
    assert [shown.text for shown in slack.shown] == [SEEN] * 2
    assert [block["type"] for block in first_blocks(slack, here)] == ["context"] * 2
    assert (len(slack.refusals), caplog.text) == (1, "")


async def test_a_plan_is_not_blamed_for_the_rest_of_its_card(slack, connector, here):
    slack.answer_with("chat.postMessage", "invalid_blocks", "invalid_blocks")
    with pytest.raises(Refused, match="invalid_blocks"):
        await connector.post(here, CARD, key="1")
    await connector.post(here, replace(CARD, text="Mended"), key="2")
    assert first_blocks(slack, here)[0]["type"] == "plan"


async def test_after_an_unknown_code_the_next_attempt_has_no_plan(slack, connector, here):
    slack.answer_with("chat.postMessage", "not_invented_yet")
    with pytest.raises(UnknownCode):
        await connector.post(here, CARD, key="k")
    await connector.post(here, CARD, key="k")
    assert first_blocks(slack, here)[0]["type"] == "context"


async def test_a_plan_that_slack_quietly_leaves_out_is_given_up(
    slack, connector, here, monkeypatch
):
    content = methods._content

    def without_plan(arguments):
        kept = [block for block in arguments["blocks"] if block["type"] != "plan"]
        return content(arguments | {"blocks": kept})

    monkeypatch.setattr(methods, "_content", without_plan)
    await connector.edit(await connector.post(here, CARD, key="k"), CARD)
    assert slack.shown[0].history == ["Working", SEEN]
