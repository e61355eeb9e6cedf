"""`key=value`, as people type it."""

import pytest

from bot.features.workflows.inputs import parse


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("a=1 b=2", {"a": "1", "b": "2"}),
        ("a = 1\n b＝2 ", {"a": "1", "b": "2"}),
        ("—a=1 --dry-run=yes", {"a": "1", "dry-run": "yes"}),
        ("a=two words b=it's", {"a": "two words", "b": "it's"}),
        ("a=\"x b=y\" c=“z z” d='' e=「文」", {"a": "x b=y", "c": "z z", "d": "", "e": "文"}),
        ("a= b=2", {"a": "", "b": "2"}),
        ("a=https://example.com/?x=1&y=2", {"a": "https://example.com/?x=1&y=2"}),
        ("a=1;touch${IFS}x b='$(id)'", {"a": "1;touch${IFS}x", "b": "$(id)"}),
        ('a="one\ntwo"', {"a": "one\ntwo"}),
    ],
)
def test_pairs(typed, expected):
    assert parse(typed) == expected
