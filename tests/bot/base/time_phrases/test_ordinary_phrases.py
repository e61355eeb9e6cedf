"""Phrases as people type them, against meanings that were written down without the parser."""

import itertools
import re
from collections import Counter
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim

from bot.base.time_phrases import Unreadable, read

ZONE = "Asia/Shanghai"
NOW = datetime(2027, 3, 10, 15, tzinfo=ZoneInfo(ZONE)).timestamp()
RUNS = 40


def phrases(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [line.split(" | ") for line in lines if not line.startswith("#")]


def runs_meant(meaning):
    if meaning == "?":
        return None
    if every := re.fullmatch(r"every (\d+)(?: from (.*))?", meaning):
        step = 60 * int(every[1])
        first = runs_meant(every[2])[0] if every[2] else NOW + step
        return [first + step * n for n in range(RUNS)]
    when, zone = re.fullmatch(r"(.*?)(?: ([A-Z]\w+/[\w+-]+))?", meaning).groups(ZONE)
    if ":" in when:
        return [datetime.fromisoformat(f"2027-{when}").replace(tzinfo=ZoneInfo(zone)).timestamp()]
    start = datetime.fromtimestamp(NOW, ZoneInfo(zone))
    return [moment.timestamp() for moment in itertools.islice(CronSim(when, start), RUNS)]


def outcome(text, meaning):
    try:
        understood = read(text, now=NOW, zone=ZONE)
    except Unreadable:
        return "refused"
    if understood.doubt:
        return "asked"
    [reading] = understood.readings
    runs = list(itertools.islice(reading.timing.after(NOW), RUNS))
    return "right" if runs == runs_meant(meaning) else "wrong"


@pytest.mark.parametrize(("text", "meaning"), [*phrases("ordinary.txt"), *phrases("fresh.txt")])
def test_no_phrase_takes_effect_at_a_wrong_time(text, meaning):
    assert outcome(text, meaning) != "wrong"


def test_the_figures_in_the_manual():
    both = [*phrases("ordinary.txt"), *phrases("fresh.txt")]
    outcomes = Counter(outcome(text, meaning) for text, meaning in both)
    assert outcomes == {"right": 135, "asked": 157, "refused": 9}
