import pytest

from bot.base.terminal_codes import MAX_LINE, TerminalDecoder, plain

CASES = [
    ("\x1b[1;38;5;196mred\x1b[0m \x1b[38:2::1:2:3mtoo\x1b(B\x1b[m", "red too"),
    ("\x1b[?25l\x1b[2J\x1b[H\x1b7a\x1b8\x1b[1A\x1b[K\x1b=\x07", "a"),
    ("\x1b]8;;https://example.com\x1b\\a link\x1b]8;;\x1b\\.", "a link."),
    ("\x1b]0;a title\x07a\x1bPq#0\x1b\\b", "ab"),
    ("\x1b]0;it never ends\nb", "\nb"),
    ("a\n 10%\r 50%\r100%\ndone", "a\n100%\ndone"),
    ("a\r\nb\r\r\nc\r", "a\nb\nc"),
    ("⠋\x1b[1G⠙\x1b[Gdone", "done"),
    ("wait\r\x1b[K\nwait\x1b[2K\r\nb", "\n\nb"),
    ("get -\b\\\b|\bdone, _\bb\b\b\b", "get done"),
    ("a\tb [0m 中\x1b[3", "a\tb [0m 中"),
]


@pytest.mark.parametrize(("written", "shown"), CASES)
def test_only_the_text_is_left_wherever_the_output_is_cut(written, shown):
    assert plain(written) == shown
    for pieces in (written, *((written[:at], written[at:]) for at in range(len(written)))):
        decoder = TerminalDecoder()
        assert "".join(map(decoder.feed, pieces)) + decoder.unfinished == shown


@pytest.mark.parametrize(
    ("pieces", "shown"),
    [
        ([*(f"{number}%\r" for number in range(MAX_LINE)), "done"], "done"),
        (["x" * MAX_LINE + "\x1b[3", "1my"], "x" * MAX_LINE + "y"),
        (["a\x1b]1337;File=", *["A" * MAX_LINE] * 3, "A" * MAX_LINE + "\x1b", "\\b"], "ab"),
    ],
    ids=["progress", "colour", "image"],
)
def test_a_line_may_be_longer_than_what_is_held_back(pieces, shown):
    decoder = TerminalDecoder()
    assert "".join(map(decoder.feed, pieces)) + decoder.unfinished == shown
