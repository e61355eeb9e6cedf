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
