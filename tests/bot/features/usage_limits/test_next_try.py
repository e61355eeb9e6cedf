"""When a turn is let through to see whether a limit is over."""

import pytest

from bot.features.usage_limits import holds

HOUR = 3600


@pytest.mark.parametrize(
    ("resets_in", "held_for", "next_try_in"),
    [
        (600, 0, 600),
        (-30, 0, 60),
        (-HOUR, 0, 900),
        (10**9, 0, 900),
        (None, HOUR, HOUR),
        (None, 9 * HOUR, 2 * HOUR),
    ],
)
def test_the_next_try_follows_a_reset_time_only_if_that_can_be_true(
    resets_in, held_for, next_try_in
):
    now = 1_800_000_000
    resets_at = holds.plausible(resets_in and now + resets_in, now)
    assert holds.next_try(resets_at, now - held_for, now) == now + next_try_in
