"""What is asked about. It is Wednesday, 10 March 2027, 15:00 in Shanghai."""

import random
import re
import string
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from bot.base.time_phrases import Unreadable, read, read_alone
from bot.base.translations import Translator

ZONE = "Asia/Shanghai"
NOW = datetime(2027, 3, 10, 15, tzinfo=ZoneInfo(ZONE)).timestamp()

# WHEN | the doubt | each reading's first run, by the clock in Shanghai
AMBIGUOUS = """
at 4:30 | ambiguous_time | 03-10 16:30, 03-11 04:30
at 5 | ambiguous_time | 03-10 17:00, 03-11 05:00
9:30 | ambiguous_time | 03-10 21:30, 03-11 09:30
today at 8 | ambiguous_time | 03-10 20:00
every day at 6:30 | ambiguous_time | 03-10 18:30, 03-11 06:30
every day at 8 and 9pm | ambiguous_time | 03-10 20:00, 03-10 21:00
明天3:30 | ambiguous_time | 03-11 15:30, 03-11 03:30
每天早上9点和6点 | ambiguous_time | 03-10 18:00, 03-11 06:00
every Friday EOD | no_time | 03-12 17:00, 03-12 18:00
每周五下班前 | no_time | 03-12 17:00, 03-12 18:00
每天睡前 | no_time | 03-10 22:00, 03-10 23:00
tomorrow evening | no_time | 03-11 20:00, 03-11 22:00
every morning | no_time | 03-11 09:00
monthly on the 1st | no_time | 04-01 09:00
monthly last business day | no_time | 03-31 09:00
每月最后一个工作日 | no_time | 03-31 09:00
下个月1号 | no_time | 04-01 09:00
每月中旬 | no_day | 03-15 09:00
weekly at 9am | no_day | 03-15 09:00
quarterly on the 1st at 9am | no_day | 04-01 09:00
04/05 9am | ambiguous_date | 04-05 09:00, 05-04 09:00
Friday midnight | midnight | 03-13 00:00, 03-12 00:00
every Friday night at 2am | midnight | 03-13 02:00, 03-12 02:00
next Friday 9am | next_weekday | 03-12 09:00, 03-19 09:00
this weekend at 10am | two_meanings | 03-13 10:00, 03-14 10:00
every second Monday 9am | two_meanings | 03-15 09:00, 04-12 09:00
每隔一天9点 | two_meanings | 03-11 09:00, 03-11 09:00
tomorrow 9am CST | shared_zone | 03-11 23:00, 03-11 09:00
tomorrow 9am IST | shared_zone | 03-11 11:30, 03-11 15:00, 03-11 17:00
every day at 9am Georgia time | country | 03-11 13:00
tomorrow 9am Seattle | other_date | 03-12 01:00, 03-11 01:00
2027-03-14 02:30 America/New_York | clock_change | 03-14 14:30, 03-14 15:30
2027-11-07 01:30 America/New_York | clock_change | 11-07 13:30, 11-07 14:30
"""

UNCLEAR = """
tomorrow 9 check
tomorrow at 9 30 check
tomorrow check the build at 5pm
tomorrow at nine check
at 9am Monday report
at 9am daily report
at 9am check the build every day
every Monday Friday report
every Monday weekly report
every Mon, Thrusday 18:00 check
every Mon 9am, Thu 6pm check
every day at 9am until Friday check
every day 9am-5pm check
every day 08:00-09:00 check
every day 08:00 - 09:00 check
every 2h from 9 to 5 check
every 2h at 9am check
every 5 minutes for an hour check
every 2h quiet check
每天9点到18点 检查
每天两次 检查
每周三次 检查
每周一三五检查
每天9点30个问题
每天9点10分钟站会
每天8点二十一 检查
明天10点半年度总结
every day at 9am check the build until Friday
every day at 9am: check the build except on holidays
every day at 9am London report
every day at 9am check the build 1800
every day at 9am deploy EST
every day at 9am check the build on release
every day at 9am ping me Tulsa
every day at 9am check the build with the exception of Diwali
every day at 9am 🇺🇸 check the build
at 9am check regularly
tomorrow at 8: 30 check the build
每天9点 检查构建 Tulsa
每天9点 本周检查构建
every day at 9am Sofia review the draft
每天9点 检查构建，节假日除外
"""

# The whole text | the likeliest reading's first run | its task
ELSEWHERE = """
check the build every day at 9am | 03-11 09:00 | check the build
remind me in 10 minutes to call Ann | 03-10 15:10 | remind me to call Ann
every Monday check the build at 3pm | 03-15 15:00 | check the build
every day at 9am check the build except Thursdays | 03-12 09:00 | check the build
every day at 9am Amsterdam check the build | 03-10 16:00 | check the build
提醒我明天9點開會 | 03-11 09:00 | 提醒我開會
"""

PLAIN_TASKS = [
    "check the build",
    "summarise yesterday's failed builds",
    "see whether the deploy has finished",
    "3 things to check",
    "send the daily report to Ann",
    "list the errors of the last 24 hours",
    "check that the disk is not full, and tell me if it is",
    "run `backup --at 5pm` on staging",
    'post "see you tomorrow at 9"',
    "@Ann review https://example.com/2027/03/10",
    "echo 你好",
    "检查构建",
    "整理未合并的 PR",
    "总结今天的提交，然后发日报",
    "檢查建置",
]


def table(text):
    return [line.split(" | ") for line in text.strip().splitlines()]


def first_run(reading):
    return f"{datetime.fromtimestamp(reading.timing.next_after(NOW), ZoneInfo(ZONE)):%m-%d %H:%M}"


@pytest.mark.parametrize(("when", "reason", "runs"), table(AMBIGUOUS))
def test_each_meaning_is_offered_and_none_is_guessed(when, reason, runs):
    found = read(f"{when} check the build", now=NOW, zone=ZONE)
    assert (found.doubt.reason, [*map(first_run, found.readings)]) == (reason, runs.split(", "))
    assert {reading.task for reading in found.readings} == {"check the build"}
    with pytest.raises(Unreadable, match=reason):
        read_alone(when, now=NOW, zone=ZONE)
    assert {f"doubt.{reason}", f"refusal.when_{reason}"} <= Translator("zh").catalogue.keys()


@pytest.mark.parametrize("text", UNCLEAR.strip().splitlines())
def test_a_piece_that_may_be_the_times_is_named(text):
    doubt = read(text, now=NOW, zone=ZONE).doubt
    assert (doubt.reason, doubt.text in text) == ("unclear", True)


@pytest.mark.parametrize(("text", "run", "task"), table(ELSEWHERE))
def test_a_time_inside_the_task_is_offered(text, run, task):
    found = read(text, now=NOW, zone=ZONE)
    assert found.doubt
    assert (first_run(found.readings[0]), found.readings[0].task) == (run, task)


@pytest.mark.parametrize("task", PLAIN_TASKS)
def test_a_plain_task_raises_no_doubt(task):
    for when in ("every day at 9am", "每天9点", "in 20 minutes", "30 9 * * 1-5", "every 2h"):
        found = read(f"{when} {task}", now=NOW, zone=ZONE)
        assert (found.doubt, found.readings[0].task) == (None, task)


@pytest.mark.parametrize(
    ("when", "run"),
    [
        ("every weekday at 6:00", "03-11 06:00"),
        ("daily at 4:30", "03-11 04:30"),
        ("every morning", "03-11 09:00"),
        ("weekly", "03-15 09:00"),
        ("monthly", "04-01 09:00"),
    ],
)
def test_a_file_has_the_24_hour_clock_and_the_manuals_defaults(when, run):
    due = read_alone(when, now=NOW, zone=ZONE, is_lasting=True).next_after(NOW)
    assert f"{datetime.fromtimestamp(due, ZoneInfo(ZONE)):%m-%d %H:%M}" == run


@pytest.mark.parametrize(
    "when", ["daily at 5", "every Friday EOD", "daily 9am CST", "每月中旬", "biweekly", "nightly"]
)
def test_a_file_is_refused_any_other_doubt(when):
    with pytest.raises(Unreadable):
        read_alone(when, now=NOW, zone=ZONE, is_lasting=True)


def test_no_unread_piece_passes_in_silence():
    """The pieces are made up, so that no list of words can know them."""
    pick = random.Random(18)
    english = (
        ["every day at 9am", "every Monday 10:30", "every 2h", "0 9 * * 1", "tomorrow at 9"],
        ["check the build", "run the tests on staging", "review the open PRs"],
        ["{}", "on {}", "in the {}", "this {}", "except {}", "({})", ", {}", "until {}", "{} only"],
    )
    chinese = (
        ["每天9点", "每週一 10:30", "每2小时", "明天下午3点"],
        ["检查构建", "整理未合并的 PR", "发周报"],
        ["{}", "，{}", "（{}）", "{}除外", "到{}"],
    )
    for _ in range(500):
        is_english = pick.random() < 0.6
        when, task, frame = map(pick.choice, english if is_english else chinese)
        if is_english:
            piece = "".join(pick.choices(string.ascii_letters, k=pick.randint(5, 9)))
        else:
            piece = "".join(chr(pick.randint(0x9F00, 0x9F90)) for _ in range(pick.randint(2, 4)))
        piece = frame.format(piece)
        for text in (f"{when} {piece} {task}", f"{when} {task} {piece}", f"{piece} {when} {task}"):
            assert read(text, now=NOW, zone=ZONE).doubt, text


def test_the_manuals_table_of_times_raises_no_doubt():
    manual = (Path(__file__).parents[4] / "docs/schedules.md").read_text()
    rows = manual.partition("## Writing the time")[2].split("\n\n")[1]
    whens = re.findall("`(.*?)`", rows)
    assert len(whens) > 30
    in_january = datetime(2027, 1, 6, 15, tzinfo=ZoneInfo(ZONE)).timestamp()
    for when in whens:
        found = read(f"{when} check the build", now=in_january, zone=ZONE)
        assert (found.doubt, found.readings[0].task) == (None, "check the build"), when
