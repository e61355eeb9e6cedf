"""From what agents and providers say to the kind of limit and its reset time."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.host.drivers.diagnosis import diagnose
from bot.host.drivers.usage_limits import classify
from bot.host.usage_limits import rejections, wording
from bot.link.messages import Failure, UsageLimit


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOW = at("2026-12-30T14:00:00+08:00")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("or try again at 3:05 PM.", "2026-12-30T15:05:59+08:00"),
        ("Try again at 12:30 AM", "2026-12-31T00:30:59+08:00"),
        ("try again at 1:58 PM", "2026-12-30T13:58:59+08:00"),
        ("try again at Jan 5th, 2027 12:36 AM.", "2027-01-05T00:36:59+08:00"),
        ("limit · resets 5pm (Europe/Berlin)", "2026-12-30T17:00:59+01:00"),
        ("resets 5:02am (UTC)", "2026-12-31T05:02:59Z"),
        ("resets Jan 2, 9am (America/New_York)", "2027-01-02T09:00:59-05:00"),
        ("resets Dec 31 at 12pm", "2026-12-31T12:00:59+08:00"),
        ("You will regain access on 2027-01-01 at 00:00 UTC.", "2027-01-01T00:00:59Z"),
        ("Your limit will reset at 2026-12-30 18:20:05", "2026-12-30T18:20:05+08:00"),
        ("resets at 2026-12-30T18:20:05.5Z", "2026-12-30T18:20:05Z"),
        ("resets at 2026-12-30T18:20:05-03:00", "2026-12-30T18:20:05-03:00"),
        ("Your quota will reset after 2h3m4s.", "2026-12-30T16:03:04+08:00"),
        ("try again in 1 day, 2 hours and 5 minutes", "2026-12-31T16:05:00+08:00"),
        ("Claude AI usage limit reached|1798700000", "2026-12-31T06:53:20Z"),
        ("resets 5pm (Middle/Earth)", None),
        ("resets 25:61", None),
        ("try again in 3 months", None),
        ("retry 3 of 10", None),
        ("try again later", None),
    ],
)
def test_a_reset_time_is_read_from_words(words, expected):
    found = wording.reset_in(words, NOW, ZoneInfo("Asia/Shanghai"))
    assert found == (expected and at(expected))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7200"}, 7200),
        ({"retry-after": "Wed, 30 Dec 2026 07:00:00 GMT"}, 3600),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
        ({"x-ratelimit-reset-requests": "6m0s", "x-ratelimit-remaining-requests": "0"}, 360),
        ({"x-ratelimit-reset-requests": "6m0s", "x-ratelimit-remaining-requests": "9"}, None),
        ({"X-RateLimit-Reset": f"{NOW + 60:.0f}000", "X-RateLimit-Remaining": "0"}, 60),
        ({"anthropic-ratelimit-unified-reset": f"{NOW + 60:.0f}"}, None),
        (
            {
                "x-codex-primary-used-percent": "100.0",
                "x-codex-primary-reset-at": f"{NOW + 60:.0f}",
                "x-codex-secondary-used-percent": "40",
                "x-codex-secondary-reset-at": f"{NOW + 9000:.0f}",
            },
            60,
        ),
    ],
)
def test_a_reset_time_is_read_from_the_headers_of_a_limit_that_is_used_up(headers, seconds):
    assert rejections.reset_in(headers, NOW) == (seconds and NOW + seconds)


UNPAID = UsageLimit(needs_payment=True)


@pytest.mark.parametrize(
    ("status", "words", "retry_after", "kind", "limit"),
    [
        (429, "slow down", 20, "rate_limit", None),
        (429, "slow down", 7200, "usage_limit", UsageLimit(NOW + 7200)),
        (429, "You've reached your concurrent request limit", None, "rate_limit", None),
        (429, "You have exceeded your token limit per minute", 20, "rate_limit", None),
        (429, "You have hit your rate limit", None, "rate_limit", None),
        (429, "temporarily limiting requests (not your usage limit)", None, "rate_limit", None),
        (429, "You've hit your usage limit.", 20, "usage_limit", UsageLimit(NOW + 20)),
        (
            403,
            "You've reached your usage limit for this billing cycle",
            0,
            "usage_limit",
            UsageLimit(),
        ),
        (429, "You have exhausted your daily quota on this model.", 0, "usage_limit", UsageLimit()),
        (400, "Your credit balance is too low", None, "usage_limit", UNPAID),
        (429, "Quota exceeded. Check your plan and billing details.", 600, "usage_limit", UNPAID),
        (400, "Invalid schema for the tool billing", None, "usage_limit", None),
        (404, "model: usage_limit_reached", None, "unknown_model", None),
        (529, "Overloaded", 7200, "provider_down", None),
    ],
)
def test_only_a_limit_that_resets_is_waited_for(status, words, retry_after, kind, limit):
    seen = rejections.Rejection(NOW, "", NOW + retry_after) if retry_after else None
    failure = classify(Failure(diagnose(words, status), output=words), NOW, rejection=seen)
    assert (failure.kind, failure.limit) == (kind, limit)
