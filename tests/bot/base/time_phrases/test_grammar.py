"""Reading WHEN. It is Wednesday, 10 March 2027, 14:00 in Shanghai."""

import itertools
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.base import time_labels
from bot.base.codec import decode, encode
from bot.base.time_phrases import Unreadable, read, read_alone
from bot.base.timing import Timing
from bot.base.translations import Translator

ZONE = "Asia/Shanghai"
NOW = datetime(2027, 3, 10, 14, tzinfo=ZoneInfo(ZONE)).timestamp()

# WHEN | its first runs, by its own zone's clock
READABLE = """
in 20 minutes | 03-10 14:20
in 8 seconds | 03-10 14:00:08
In An Hour | 03-10 15:00
in half an hour | 03-10 14:30
in 1h30m | 03-10 15:30
in 1 hour and 5 minutes | 03-10 15:05
in 1.5 hours | 03-10 15:30
after two days | 03-12 14:00
in 2 weeks at 8am | 03-24 08:00
in a month | 04-10 14:00
10 minutes from now | 03-10 14:10
tomorrow 9am | 03-11 09:00
tomorrow at 9 | 03-11 09:00
tomorrow, 9:15 p.m. | 03-11 21:15
tomorrow evening at 7 | 03-11 19:00
tomorrow at 3 in the afternoon | 03-11 15:00
9am tomorrow | 03-11 09:00
day after tomorrow at noon | 03-12 12:00
tomorrow 12am | 03-11 00:00
tonight at 8 | 03-10 20:00
tonight at midnight | 03-11 00:00
today 17:30 | 03-10 17:30
at 5pm | 03-10 17:00
at 9.30am | 03-11 09:30
09:30 | 03-11 09:30
friday 5pm | 03-12 17:00
5pm on Friday | 03-12 17:00
Wed 9am | 03-17 09:00
next Monday 10:00 | 03-15 10:00
next week Friday 10:00 | 03-19 10:00
2027-04-03 14:00 | 04-03 14:00
2027-04-03T14:00:05 | 04-03 14:00:05
2027/4/3 2pm | 04-03 14:00
on March 20th at 9am | 03-20 09:00
20 March 2027 18:00 | 03-20 18:00
25/12 8am | 12-25 08:00
on the 15th at 10am | 03-15 10:00
every 2h | 03-10 16:00, 03-10 18:00, 03-10 20:00
every minute | 03-10 14:01, 03-10 14:02
every 90 mins | 03-10 15:30, 03-10 17:00
every 60 seconds | 03-10 14:01, 03-10 14:02
hourly | 03-10 15:00, 03-10 16:00
every 12 hours on weekends | 03-13 00:00, 03-13 12:00, 03-14 00:00
daily at 9am | 03-11 09:00, 03-12 09:00
at 9am every day | 03-11 09:00, 03-12 09:00
every day at 9am and 5:30pm | 03-10 17:30, 03-11 09:00, 03-11 17:30
every night at 11 | 03-10 23:00, 03-11 23:00
every day at midnight | 03-11 00:00, 03-12 00:00
every 3 days at 8:00 | 03-11 08:00, 03-14 08:00, 03-17 08:00
every other day at 8pm | 03-10 20:00, 03-12 20:00
every weekday at 9:30 | 03-11 09:30, 03-12 09:30, 03-15 09:30
weekdays 9:30 | 03-11 09:30, 03-12 09:30, 03-15 09:30
Mon-Fri 9:30 | 03-11 09:30, 03-12 09:30, 03-15 09:30
every Mon, Thu 18:00 | 03-11 18:00, 03-15 18:00, 03-18 18:00
every mon wed fri 9am | 03-12 09:00, 03-15 09:00, 03-17 09:00
every Tuesday and Sunday at 6pm | 03-14 18:00, 03-16 18:00
on Mondays at 10am | 03-15 10:00, 03-22 10:00
every Fri to Mon at 7am | 03-12 07:00, 03-13 07:00, 03-14 07:00, 03-15 07:00, 03-19 07:00
weekly on Friday at 4pm | 03-12 16:00, 03-19 16:00
every other Monday at 10am | 03-15 10:00, 03-29 10:00
every 2 weeks on Thursday at 10am | 03-11 10:00, 03-25 10:00
monthly on the 1st at 9am | 04-01 09:00, 05-01 09:00
every month on the 1st and 15th at 8am | 03-15 08:00, 04-01 08:00
on the last day of every month at 6pm | 03-31 18:00, 04-30 18:00
first Monday of every month at 10am | 04-05 10:00, 05-03 10:00
monthly on the last Friday at 4pm | 03-26 16:00, 04-30 16:00
every year on 1 May at 8am | 05-01 08:00, 05-01 08:00
30 9 * * 1-5 | 03-11 09:30, 03-12 09:30, 03-15 09:30
0 9 * * 0 | 03-14 09:00, 03-21 09:00
0 9 * * 7 | 03-14 09:00, 03-21 09:00
0 9 12 * MON | 03-12 09:00, 03-15 09:00
*/15 * * * * | 03-10 14:15, 03-10 14:30
0 9 \\* \\* \\* | 03-11 09:00, 03-12 09:00
@daily | 03-11 00:00, 03-12 00:00
30分钟后 | 03-10 14:30
半小时后 | 03-10 14:30
一个半小时以后 | 03-10 15:30
1小时20分钟后 | 03-10 15:20
两天后 | 03-12 14:00
明天早上9点 | 03-11 09:00
明天下午三点一刻 | 03-11 15:15
明早8点30分 | 03-11 08:30
今晚8点 | 03-10 20:00
今晚12点 | 03-11 00:00
后天中午 | 03-12 12:00
后天 １８：３０ | 03-12 18:30
下周一上午10点 | 03-15 10:00
周五 17:00 | 03-12 17:00
3月20日 下午2点 | 03-20 14:00
2027年4月3号14点 | 04-03 14:00
每天早上9点 | 03-11 09:00, 03-12 09:00
每日 9:00 | 03-11 09:00, 03-12 09:00
每晚十一点 | 03-10 23:00, 03-11 23:00
每天下午2点半和4点 | 03-10 14:30, 03-10 16:00, 03-11 14:30
工作日 18:30 | 03-10 18:30, 03-11 18:30, 03-12 18:30, 03-15 18:30
每个工作日上午9点 | 03-11 09:00, 03-12 09:00, 03-15 09:00
每周一三五 10点半 | 03-12 10:30, 03-15 10:30, 03-17 10:30
每周一三五十点 | 03-12 10:00, 03-15 10:00
每周一、周四 18:00 | 03-11 18:00, 03-15 18:00
周一到周五 9点 | 03-11 09:00, 03-12 09:00, 03-15 09:00
每星期天晚上8点 | 03-14 20:00, 03-21 20:00
每周末 10点 | 03-13 10:00, 03-14 10:00, 03-20 10:00
每两周周五下午4点 | 03-12 16:00, 03-26 16:00
每月1号9点 | 04-01 09:00, 05-01 09:00
每月1号和15号 8点 | 03-15 08:00, 04-01 08:00
每月最后一天 18点 | 03-31 18:00, 04-30 18:00
每月第一个周一 10点 | 04-05 10:00, 05-03 10:00
每小时 | 03-10 15:00, 03-10 16:00
每隔30分钟 | 03-10 14:30, 03-10 15:00
every night at 2am | 03-11 02:00, 03-12 02:00
nightly at 2am | 03-11 02:00, 03-12 02:00
tonight at 1am | 03-11 01:00
every 9am | 03-11 09:00, 03-12 09:00
in an hour and a half | 03-10 15:30
every two and a half hours | 03-10 16:30, 03-10 19:00
tomorrow at 8 evening | 03-11 20:00
every day at 9am 6pm | 03-10 18:00, 03-11 09:00
every day at 9am except weekends | 03-11 09:00, 03-12 09:00, 03-15 09:00
every day Mon-Fri at 9am | 03-11 09:00, 03-12 09:00, 03-15 09:00
every hour at :15 | 03-10 14:15, 03-10 15:15
monthly last business day at 5pm | 03-31 17:00, 04-30 17:00, 05-31 17:00, 06-30 17:00, 07-30 17:00
on the 1st of next month at 9am | 04-01 09:00
每月最后一个工作日 17:00 | 03-31 17:00, 04-30 17:00, 05-31 17:00, 06-30 17:00, 07-30 17:00
每天9点 18点 | 03-10 18:00, 03-11 09:00
每天8点晚上 | 03-10 20:00, 03-11 20:00
每天9点（周末除外） | 03-11 09:00, 03-12 09:00, 03-15 09:00
每小时15分 | 03-10 14:15, 03-10 15:15
周末晚上8点 | 03-13 20:00, 03-14 20:00, 03-20 20:00
下个月1号 9点 | 04-01 09:00
每週一早上9點 | 03-15 09:00, 03-22 09:00
兩個鐘頭後 | 03-10 16:00
"""

# The whole text | why it is refused
REFUSED = """
03/04/28 9am check | ambiguous_date
tomorrow morning at 5pm check | ambiguous_time
tomorrow afternoon at 5am check | ambiguous_time
check the build | unknown
soon check | unknown
in 5 parsecs check | unknown
0 9 * * check | unknown
tomorrow 9am | no_task
today 9am check | past
yesterday 9am check | past
2020-01-01 09:00 check | past
March 9 9am check | past
in 0 minutes check | past
本周一 9点 检查 | past
0 9 31 2 * check | impossible
61 * * * * check | impossible
2027-02-30 09:00 check | impossible
Feb 30 9am check | impossible
tomorrow 25:00 check | impossible
monthly on the 32nd check | impossible
每天25点 检查 | impossible
every 30 seconds check | too_often
every second check | too_often
every 0 days check | too_often
每10秒 检查 | too_often
*/5 * * * * * check | six_fields
0 0 9 * * 1 check | six_fields
0 30 9 * * MON-FRI check | six_fields
in 999999 days check | too_far
9999-01-01 09:00 check | too_far
Mon, Thu 18:00 check | several
tomorrow 9am and 5pm check | several
tomorrow 9am Asia/Shangai check | zone
--loud in 5m check | option
"""

TASKS = [
    "3 things to check",
    "30 tests are flaky",
    "Friday's numbers",
    "Monday report",
    "5pm deadline reminder",
    "daily report",
    "2027 roadmap",
    "@Ann see [the run](https://example.com/a_b?x=1)",
    "https://example.com/9am",
    "monday.com sync",
    "every test must pass",
    "2 hours of logs",
    "line one\n  line two: ＡＢ",
    "- first\n- second",
    ":rocket: ship it",
    "今天的总结",
    "一起看日志",
    "整理周报",
    "下午的会议议程",
]


def table(text):
    return [line.split(" | ") for line in text.strip().splitlines()]


def runs(timing, count):
    dues = itertools.islice(timing.after(NOW), count)
    return [f"{timing.local(due):%m-%d %H:%M:%S}".removesuffix(":00") for due in dues]


def understood(text):
    return read(text, now=NOW, zone=ZONE)


def reading(text):
    """The one reading of a text that leaves no doubt."""
    found = understood(text)
    assert found.doubt is None
    [only] = found.readings
    return only


@pytest.mark.parametrize(("when", "expected"), table(READABLE))
def test_what_is_read(when, expected):
    expected = expected.split(", ")
    found = reading(f"{when} check it")
    assert (runs(found.timing, max(len(expected), 2)), found.task) == (expected, "check it")
    assert read_alone(when, now=NOW, zone=ZONE) == found.timing
    assert decode(encode(found.timing), Timing) == found.timing
    for language in ("en", "zh"):
        assert time_labels.rule(found.timing, Translator(language))


@pytest.mark.parametrize(("text", "reason"), table(REFUSED))
def test_what_is_refused_has_a_reason_and_an_example(text, reason):
    with pytest.raises(Unreadable) as refused:
        reading(text)
    assert refused.value.reason == f"when_{reason}"
    assert "`" in Translator("zh").catalogue[f"refusal.when_{reason}"]


@pytest.mark.parametrize(
    "when",
    ["in 20 minutes", "tomorrow 9am", "every 2h", "every Mon, Thu 18:00", "0 9 * * 1", "每天9点半"],
)
def test_a_task_that_starts_like_a_time_stays_whole(when):
    alone = read_alone(when, now=NOW, zone=ZONE)
    for task in TASKS:
        found = understood(f"{when} {task}").readings[-1]
        assert (found.timing, found.task) == (alone, task)


@pytest.mark.parametrize(
    ("text", "first", "task"),
    [
        ("每天早上9点检查构建", "03-11 09:00", "检查构建"),
        ("每天9点整理周报", "03-11 09:00", "整理周报"),
        ("每天9点，3件事", "03-11 09:00", "3件事"),
        ("每天9点：30个问题", "03-11 09:00", "30个问题"),
        ("30分钟后提醒我", "03-10 14:30", "提醒我"),
        ("每周五十点发周报", "03-12 10:00", "发周报"),
        ("tomorrow: 9 things at 5pm", "03-11 09:00", "9 things at 5pm"),
        ("in 5m est of cost", "03-10 14:05", "est of cost"),
        ("in 5m - check", "03-10 14:05", "check"),
        ('"0 0 9 * *" 1 thing', "04-09 00:00", "1 thing"),
        ("`0 9 * * *` UTC on Friday's list", "03-10 09:00", "on Friday's list"),
        ("in 5m git fetch --quiet", "03-10 14:05", "git fetch --quiet"),
    ],
)
def test_where_the_task_begins(text, first, task):
    found = understood(text).readings[-1]
    assert (runs(found.timing, 1), found.task) == ([first], task)


@pytest.mark.parametrize(
    ("when", "zone"),
    [
        ("tomorrow 9am", ZONE),
        ("tomorrow 9am europe/berlin", "Europe/Berlin"),
        ("every day at 9am (America/New_York)", "America/New_York"),
        ("every day 9am PST", "America/Los_Angeles"),
        ("tomorrow 9am New York time", "America/New_York"),
        ("tomorrow 9am UTC", "UTC"),
        ("in 3h UTC", "UTC"),
        ("every day 9am UTC+5:30", "UTC+05:30"),
        ("2027-04-03T09:00Z", "UTC"),
        ("2027-04-03T09:00:00-07:00", "UTC-07:00"),
        ("CRON_TZ=Asia/Tokyo 0 9 * * *", "Asia/Tokyo"),
        ("东京时间每天9点", "Asia/Tokyo"),
        ("臺北時間每天9點", "Asia/Taipei"),
        ("每天9点 美东", "America/New_York"),
        ("every Monday 9am Eastern", "America/New_York"),
        ("9am New York", "America/New_York"),
        ("every day at 9am in London", "Europe/London"),
        ("every day at 9am São Paulo time", "America/Sao_Paulo"),
        ("every day at 9am Pacific Standard Time", "America/Los_Angeles"),
    ],
)
def test_a_typed_zone_wins(when, zone):
    found = reading(f"{when} check the build")
    assert (found.timing.zone, found.task) == (zone, "check the build")
    assert runs(found.timing, 1)[0].endswith("09:00")


@pytest.mark.parametrize(
    ("text", "is_quiet", "is_fresh"),
    [
        ("every 2h x", False, None),
        ("quiet fresh every 2h x", True, True),
        ("every 2h —quiet --same x", True, False),
        ("静默 新话题 每2小时 x", True, True),
    ],
)
def test_options(text, is_quiet, is_fresh):
    found = understood(text)
    assert (found.is_quiet, found.is_fresh, reading(text).task) == (is_quiet, is_fresh, "x")


def test_a_lasting_time_may_be_over_and_may_not_be_relative():
    assert runs(read_alone("2020-01-01 9am", now=NOW, zone=ZONE, is_lasting=True), 1) == []
    with pytest.raises(Unreadable, match="relative"):
        read_alone("tomorrow 9am", now=NOW, zone=ZONE, is_lasting=True)


quick = settings(deadline=None, max_examples=200, database=None, derandomize=True)
whens = st.sampled_from([when for when, _ in table(READABLE)])
vocabulary = sorted({word for line in (READABLE + REFUSED).splitlines() for word in line.split()})
soup = st.lists(st.sampled_from(vocabulary) | st.text(max_size=3), max_size=7)
nows = st.floats(NOW, NOW + 4 * 365 * 86400)
zones = st.sampled_from([ZONE, "America/New_York", "Australia/Lord_Howe", "UTC-03:30"])


@quick
@given(soup, st.sampled_from([" ", ""]), nows, zones)
def test_any_text_is_refused_or_gives_times_to_come_and_an_unchanged_task(words, gap, now, zone):
    text = gap.join(words)
    try:
        found = read(text, now=now, zone=zone)
    except Unreadable as fault:
        reason = fault.reason
    else:
        for one in found.readings:
            dues = list(itertools.islice(one.timing.after(now), 4))
            assert dues[0] > now
            assert all(later - due >= 59.999 for due, later in itertools.pairwise(dues))
        if found.doubt:
            assert f"doubt.{found.doubt.reason}" in Translator("en").catalogue
        else:
            [one] = found.readings
            assert text.rstrip().endswith(one.task)
        return
    assert f"refusal.{reason}" in Translator("en").catalogue


@quick
@given(whens, soup.map(" ".join).filter(str.strip))
def test_after_a_colon_anything_is_the_task(when, task):
    found = understood(f"{when}: {task}").readings[-1]
    assert (found.timing, found.task) == (read_alone(when, now=NOW, zone=ZONE), task.strip())


@quick
@given(st.sets(st.integers(1, 7), min_size=1), st.times(), nows, zones)
def test_english_chinese_and_cron_agree(days, at, now, zone):
    def dues(when):
        return list(itertools.islice(read_alone(when, now=now, zone=zone).after(now), 8))

    names = ", ".join(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"][n - 1] for n in days)
    digits = "".join("一二三四五六日"[n - 1] for n in days)
    cron = dues(f"{at.minute} {at.hour} * * {','.join(map(str, days))}")
    assert dues(f"every {names} at {at:%I:%M%p}") == cron
    assert dues(f"每周{digits} {at:%H}点{at.minute}分") == cron
