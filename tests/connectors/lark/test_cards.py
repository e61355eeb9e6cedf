import time
from dataclasses import replace

import pytest

from connectors.card import Card, Status
from connectors.errors import BadCredentials, Gone, Refused, TryAgain, Uncertain
from connectors.lark import attempts
from connectors.model import Address

LIVE = Card(status=Status(label="Working", tone="busy"), text="a", is_live=True)
FINAL = Card(text="the answer")


@pytest.fixture
def shift_clock(monkeypatch):
    def shift(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return shift


async def test_a_live_card_streams_until_its_last_edit(lark, connector, dm):
    sent = await connector.post(dm, LIVE, key="k")
    (entity,) = lark.cardkit.entities.values()
    await connector.edit(sent, replace(LIVE, text="a <b>"))
    await connector.edit(sent, replace(LIVE, text="a <b>", footer="1s"))
    assert lark.cardkit.is_streaming(entity)
    await connector.edit(sent, FINAL)
    assert not lark.cardkit.is_streaming(entity)
    assert lark.shown[0].history == [
        "Working\na",
        "Working\na <b>",
        "Working\na <b>\n1s",
        FINAL.text,
    ]
    assert lark.front.calls[2:] == ["stream_text", "replace_card", "replace_card", "configure_card"]
    assert lark.refusals == []


async def test_text_may_come_late_and_go_again(lark, connector, dm):
    sent = await connector.post(dm, replace(LIVE, text=""), key="k")
    for text in ("a", "", ""):
        await connector.edit(sent, replace(LIVE, text=text))
    assert lark.shown[0].history == ["Working", "Working\na", "Working", "Working"]
    assert lark.refusals == []


async def test_an_ordinary_card_can_be_edited(lark, connector, dm):
    sent = await connector.post(dm, FINAL, key="k")
    await connector.edit(sent, LIVE)
    assert lark.front.calls == ["send", "patch"]
    assert lark.shown[0].history == [FINAL.text, "Working\na"]


async def test_edits_go_on_after_restarts(lark, connect, dm, shift_clock):
    sent = await connect().post(dm, LIVE, key="k")
    for text in "bcd":
        shift_clock(1)  # Sequence numbers count milliseconds, and no real restart takes none.
        connector = connect()
        await connector.edit(sent, replace(LIVE, text=text))
        await connector.edit(sent, replace(LIVE, text=text * 2))
    assert lark.shown[0].text == "Working\ndd"
    assert lark.refusals == []


async def test_edits_go_on_when_the_clock_was_set_back(lark, connect, dm, shift_clock):
    sent = await connect().post(dm, LIVE, key="k")
    shift_clock(1800)
    await connect().edit(sent, LIVE)
    shift_clock(-1800)
    await connect().edit(sent, FINAL)
    assert lark.shown[0].text == FINAL.text


async def test_streaming_is_renewed_in_a_long_turn(lark, connector, dm, shift_clock):
    sent = await connector.post(dm, LIVE, key="k")
    for minutes in range(3, 30, 3):
        lark.advance(180)
        shift_clock(180)
        await connector.edit(sent, replace(LIVE, text=f"{minutes} minutes"))
        assert lark.shown[0].text == f"Working\n{minutes} minutes"
    assert "replace_card" not in lark.front.calls
    assert lark.refusals == []


async def test_streaming_that_closed_early_loses_no_text(lark, connector, dm):
    sent = await connector.post(dm, LIVE, key="k")
    lark.advance(601)
    await connector.edit(sent, replace(LIVE, text="b"))
    await connector.edit(sent, replace(LIVE, text="c"))
    assert lark.shown[0].history[1:] == ["Working\nb", "Working\nc"]
    assert lark.front.calls[-1] == "stream_text"


@pytest.mark.parametrize(("refusals", "edit"), [(1, "configure_card"), (2, "patch")])
async def test_a_card_id_that_is_not_known_yet(lark, connector, dm, refusals, edit):
    lark.cardkit.unknown_ids = refusals
    await connector.edit(await connector.post(dm, LIVE, key="k"), FINAL)
    assert [post.text for post in lark.shown] == [FINAL.text]
    assert lark.front.calls[-1] == edit


async def test_an_app_without_cardkit_gets_ordinary_cards(lark, connector, dm, caplog):
    lark.cardkit.is_permitted = False
    for key in "ab":
        await connector.edit(await connector.post(dm, LIVE, key=key), FINAL)
    assert [post.text for post in lark.shown] == [FINAL.text] * 2
    assert caplog.text.count("cardkit:card:write") == 1


@pytest.mark.parametrize("has_cardkit", [True, False])
@pytest.mark.parametrize("repeat", [replace(LIVE, text="ab"), FINAL], ids=["live", "final"])
@pytest.mark.parametrize("first", [LIVE, Card(text="queued")], ids=["live", "still"])
async def test_a_lost_answer_leaves_one_message_that_edits_reach(
    lark, connect, dm, first, repeat, has_cardkit
):
    lark.cardkit.is_permitted = has_cardkit
    lark.fail("post", "lose_answer")
    with pytest.raises(Uncertain):
        await connect().post(dm, first, key="k")
    lark.cardkit.is_permitted = True
    restarted = connect()
    assert await restarted.find(dm, key="k", since=0) is None
    sent = await restarted.post(dm, repeat, key="k")
    await restarted.edit(sent, Card(text="edited"))
    assert [(post.id, post.text) for post in lark.shown] == [(sent.id, "edited")]
    assert lark.refusals == []


async def test_a_post_that_had_to_wait_shows_the_newer_content(lark, connector, dm):
    lark.fail("post", "rate_limit")
    with pytest.raises(TryAgain) as failure:
        await connector.post(dm, LIVE, key="k")
    assert failure.value.after == 1
    await connector.post(dm, FINAL, key="k")
    assert [post.history for post in lark.shown] == [[FINAL.text]]


async def test_a_repeat_after_lark_forgot_the_key_is_a_duplicate_not_a_loss(lark, connector, dm):
    await connector.post(dm, LIVE, key="k")
    lark.advance(3601)
    sent = await connector.post(dm, LIVE, key="k")
    await connector.edit(sent, FINAL)
    assert (lark.shown[1].id, lark.shown[1].text) == (sent.id, FINAL.text)


async def test_old_attempts_are_forgotten(connect, store, dm, shift_clock):
    for key in "ab":
        await connect().post(dm, FINAL, key=key)
    shift_clock(attempts.KEEP_SECONDS + 1)
    await connect().post(dm, FINAL, key="c")
    assert [entry["key"] for entry in await store.page("attempts", limit=10)] == ["c"]


@pytest.mark.parametrize("card", [LIVE, FINAL], ids=["live", "ordinary"])
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("rate_limit", TryAgain),
        ("server_error", Uncertain),
        ("lose_answer", Uncertain),
        ("refuse", Refused),
    ],
)
async def test_a_failed_call_says_so_and_may_be_repeated(lark, connector, dm, card, fault, error):
    lark.fail("post", fault)
    with pytest.raises(error) as failure:
        await connector.post(dm, card, key="k")
    assert failure.type is error
    sent = await connector.post(dm, card, key="k")
    lark.fail("edit", fault)
    with pytest.raises(error):
        await connector.edit(sent, replace(LIVE, text="b"))
    await connector.edit(sent, replace(LIVE, text="c"))
    assert [post.text for post in lark.shown] == ["Working\nc"]
    assert lark.refusals == []


async def test_a_call_that_hangs_ends(lark, connector, dm, monkeypatch):
    await connector.post(dm, FINAL, key="first")
    monkeypatch.setattr("connectors.lark.api.CALL_SECONDS", 0.1)
    lark.fail("post", "hang")
    with pytest.raises(Uncertain, match="in time"):
        await connector.post(dm, FINAL, key="k")


async def test_a_refused_token_is_fetched_again(lark, connector, dm):
    sent = await connector.post(dm, FINAL, key="k")
    lark.advance(3 * 3600)
    await connector.edit(sent, Card(text="later"))
    assert (lark.shown[0].text, len(lark.front.tokens)) == ("later", 2)
    lark.advance(3 * 3600)
    lark.tenant.app_secret = "rotated"
    with pytest.raises(BadCredentials):
        await connector.edit(sent, FINAL)


@pytest.mark.parametrize("card", [LIVE, FINAL], ids=["live", "ordinary"])
async def test_where_a_post_lands(lark, connector, heard, ann, dm, card):
    group = lark.group("team", [ann])
    root = await lark.send(ann, group, "go", mention=True)
    await connector.post(Address(chat=group, thread=root), card, key="a")
    lark.recall(root)
    await connector.post(Address(chat=group, thread=root), card, key="b")
    sent = await connector.post(Address(chat=ann, to_person=True), card, key="c")
    places = [(post.chat, post.thread) for post in lark.shown]
    assert places == [(group, root), (group, None), (dm.chat, None)]
    assert sent.chat == dm.chat


async def test_what_is_gone(lark, connector, dm):
    with pytest.raises(Gone):
        await connector.post(Address(chat="oc_left"), FINAL, key="a")
    ordinary = await connector.post(dm, FINAL, key="b")
    live = await connector.post(dm, LIVE, key="c")
    lark.recall(ordinary.id)
    lark.advance(15 * 86400)
    for sent in (ordinary, live):
        with pytest.raises(Gone):
            await connector.edit(sent, FINAL)
