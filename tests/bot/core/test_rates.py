from types import SimpleNamespace

import pytest

from bot.core.delivery.rates import ApiCall, Rates
from connectors.base import Rate


def group_of(chat):
    return chat.partition("/")[0] if "/" in chat else None


def test_writes_of_all_kinds_count_together_across_a_pool():
    rates = Rates([Rate("write", "chat", 2, 600, pool=group_of)])
    for chat in ("team/a", "direct"):
        rates.spend(ApiCall("post", chat, "m"))
        rates.spend(ApiCall("edit", chat, "m"))
    assert rates.wait(ApiCall("upload", "team/b", "n")) > 0
    assert rates.wait(ApiCall("read", "team/b", "n")) <= 0
    assert rates.wait(ApiCall("post", "other/a", "n")) <= 0
    assert rates.wait(ApiCall("post", "direct", "n")) <= 0


def test_live_edits_leave_a_part_of_a_shared_rate_to_answers():
    rates = Rates([Rate("write", "chat", 10, 6000)])
    rates.spend(call := ApiCall("edit", "team", "m"))
    assert rates.wait(call, spare=1) > 6000 / 10
    assert rates.wait(call) <= 0


def edits_allowed(rates, account, *, in_threads=False):
    made = 0
    while True:
        call = ApiCall("edit", "a", "m", account, f"thread{made}" if in_threads else None)
        if rates.wait(call) > 0:
            return made
        rates.spend(call)
        made += 1


def test_a_flood_in_one_conversation_leaves_the_others_enough_edits():
    rates = Rates([Rate("edit", "bot", 48, 600)])
    for number in range(16):
        rates.spend(ApiCall("edit", "b", "n", account=f"p{number}"))
    assert edits_allowed(rates, "flood") == 16
    assert edits_allowed(rates, "bystander") == 12


def test_one_account_cannot_drain_a_long_window():
    rates = Rates([Rate("edit", "bot", 48, 600)])
    made = edits_allowed(rates, "flood", in_threads=True)
    assert 30 < made <= 40
    for person in range(48 - made):
        other = ApiCall("edit", "b", "n", account=f"p{person}")
        assert rates.wait(other) <= 0
        rates.spend(other)
    assert rates.wait(ApiCall("edit", "b", "n", account="late")) > 0


def test_a_freed_call_goes_to_whoever_has_had_the_fewest():
    rates = Rates([Rate("post", "chat", 5, 5)])
    for account in ("flood", "flood", "some", "flood", "flood"):
        rates.spend(ApiCall("post", "team", "m", account))
    waits = {
        who: rates.wait(ApiCall("post", "team", "n", who)) for who in ("none", "some", "flood")
    }
    assert 0 < waits["none"] < waits["some"] < waits["flood"]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("bot.core.delivery.rates.time", clock)
    return clock


def test_a_call_counts_once_and_from_its_end(clock):
    rates = Rates([Rate("post", "chat", 2, 10)])
    rates.spend(slow := ApiCall("post", "team", "m"))
    with rates.making(slow):
        clock.now += 7
    assert rates.wait(slow) <= 0
    rates.spend(other := ApiCall("post", "team", "n"))
    assert rates.wait(other) == 10


def test_a_slow_call_keeps_its_place_in_the_window_and_one_that_hangs_does_not(clock):
    rates, other = Rates([Rate("post", "chat", 1, 1)]), ApiCall("post", "team", "n")
    rates.spend(slow := ApiCall("post", "team", "m"))
    with rates.making(slow):
        clock.now += 3
        assert rates.wait(other) == 1
        clock.now += 3
        assert rates.wait(other) <= 0


def test_a_pause_holds_other_chats_only_if_they_share_the_rate():
    rates = Rates([Rate("post", "chat", 5, 5), Rate("edit", "bot", 48, 60)])
    for kind in ("post", "edit"):
        rates.pause(ApiCall(kind, "a", "m"), 600)
        assert rates.wait(ApiCall(kind, "a", "n")) > 0
    assert rates.wait(ApiCall("post", "b", "n")) <= 0
    assert rates.wait(ApiCall("edit", "b", "n")) > 0
