"""Schedules on a clock that the test moves."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.base import pace
from bot.base.time_phrases import read_alone

MINUTE, HOUR, DAY = 60, 3600, 86400


class Walk:
    """One schedule, looked at as the timer does."""

    def __init__(self, when, start="2027-06-01 08:00", zone="UTC"):
        self.start = datetime.fromisoformat(start).replace(tzinfo=ZoneInfo(zone)).timestamp()
        self.timing = read_alone(when, now=self.start, zone=zone)
        self.next_at, self.trail = self.timing.next_after(self.start), pace.Trail()
        self.ran, self.missed = [], 0

    def look(self, *offsets):
        for now in (self.start + offset for offset in offsets):
            for _ in range(2):
                step = pace.step(self.timing, self.next_at, self.trail, now, pace.GRACE)
                self.next_at, self.trail = step.next_at, step.trail
                if step.is_in_time:
                    self.ran.append(now)
                else:
                    self.missed += step.count
        return [f"{self.timing.local(moment):%d %H:%M}" for moment in self.ran]


@pytest.mark.parametrize(
    ("zone", "start", "when", "expected"),
    [
        ("America/New_York", "2027-03-13", "daily 02:30", ["13 02:30", "14 03:00", "15 02:30"]),
        ("America/New_York", "2027-11-06", "30 1 * * *", ["06 01:30", "07 01:30", "08 01:30"]),
        ("America/New_York", "2027-03-13", "every 24h", ["14 00:00", "15 01:00"]),
        ("Europe/Berlin", "2027-03-27", "0 2 * * *", ["27 02:00", "28 03:00", "29 02:00"]),
        ("Europe/Berlin", "2027-10-30", "daily 02:30", ["30 02:30", "31 02:30", "01 02:30"]),
        ("Europe/Berlin", "2027-03-27", "every 2 days 9am", ["27 09:00", "29 09:00"]),
        ("Europe/Berlin", "2027-03-28", "sundays 02:15 and 02:45", ["28 03:00"]),
        ("Australia/Lord_Howe", "2027-10-02", "daily 02:15", ["02 02:15", "03 02:30", "04 02:15"]),
        ("Australia/Lord_Howe", "2027-04-03", "daily 01:45", ["03 01:45", "04 01:45", "05 01:45"]),
        ("America/Santiago", "2027-09-04", "@daily", ["05 01:00", "06 00:00"]),
    ],
)
def test_the_days_on_which_clocks_change(zone, start, when, expected):
    walk = Walk(when, start, zone)
    assert walk.look(*range(0, 60 * HOUR, 15 * MINUTE)) == expected
    assert not walk.missed


@pytest.mark.parametrize(("day", "hours"), [("2027-03-14", 23), ("2027-11-07", 25)])
def test_an_hourly_line_runs_in_each_hour_that_there_is(day, hours):
    ran = Walk("30 * * * *", day, "America/New_York").look(*range(0, 26 * HOUR, 30 * MINUTE))
    assert sum(label.startswith(day[-2:]) for label in ran) == hours


def test_a_start_in_the_repeated_hour_does_not_run_its_first_pass_again():
    timing = Walk("daily 01:30", "2027-11-07", "America/New_York").timing
    second_pass = datetime(2027, 11, 7, 1, 10, fold=1, tzinfo=ZoneInfo(timing.zone)).timestamp()
    assert timing.local(timing.next_after(second_pass)).day == 8


@pytest.mark.parametrize(
    ("when", "looks", "ran", "missed"),
    [
        ("every 10m", [95 * MINUTE, 100 * MINUTE], ["01 09:35", "01 09:40"], 0),
        ("daily 9am", [2 * HOUR], ["01 10:00"], 0),
        ("daily 9am", [2 * HOUR + 1, DAY + HOUR], ["02 09:00"], 1),
        ("daily 9am", [3 * DAY], [], 3),
        ("daily 9am", [3 * DAY + HOUR + MINUTE], ["04 09:01"], 0),
        ("in 1h", [3 * HOUR, 4 * HOUR], [], 1),
        ("* * * * *", [400 * DAY], ["05 08:00"], 0),
        # The clock is set back.
        ("daily 9am", [HOUR, -2 * DAY, -DAY + HOUR, HOUR, DAY + HOUR], ["01 09:00", "02 09:00"], 0),
        # It is set far ahead, and then right.
        ("daily 9am", [365 * DAY, MINUTE, HOUR], ["01 09:00"], 365),
        ("in 1h", [DAY, MINUTE, HOUR, 2 * HOUR], ["01 09:00"], 1),
        ("daily 9am", [DAY + HOUR, 0, HOUR, DAY + HOUR], ["02 09:00", "01 09:00"], 0),
    ],
)
def test_sleeps_and_jumps(when, looks, ran, missed):
    walk = Walk(when)
    assert (walk.look(*looks), walk.missed) == (ran, missed)


@settings(deadline=None, database=None)
@given(st.integers(0, 47), st.integers(-200, 200), st.integers(1, 5))
def test_one_excursion_of_the_clock_repeats_nothing_and_loses_nothing(at, jump, length):
    walk = Walk("0 */4 * * *")
    away = range(at + jump, at + jump + length)
    walk.look(*(hour * HOUR for hour in (*range(at + 1), *away, *range(at + 1, 260))))
    hours = [(moment - walk.start) // HOUR for moment in walk.ran]
    dues = [hour - hour % 4 for hour in hours]
    assert len(dues) == len(set(dues))
    assert set(range(4, 260, 4)) <= set(dues)
