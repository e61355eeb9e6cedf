from hypothesis import given, settings
from hypothesis import strategies as st

from bot.host.turns.answer_buffer import AnswerBuffer
from bot.link.messages import MAX_PREVIEW

PIECES = ["\n", "```", "\n```\n", "\n  ~~~", " ", "a line\n" * 150, "x" * 1400, "y" * 7000]


def answer_of(*pieces):
    answer = AnswerBuffer()
    for piece in pieces:
        answer.write(piece)
    return answer


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=10, max_size=40))
def test_looking_at_the_end_changes_neither_the_answer_nor_a_later_look(pieces):
    watched = AnswerBuffer()
    for count, piece in enumerate(pieces, 1):
        watched.write(piece)
        assert watched.end(is_markdown=True) == answer_of(*pieces[:count]).end(is_markdown=True)
    assert watched.whole() == "".join(pieces)


def test_the_end_opens_a_code_block_again_only_while_it_is_open():
    answer = answer_of("```\n", "code\n" * MAX_PREVIEW)
    assert answer.end(is_markdown=True).startswith("…\n```\ncode\n")
    assert answer.end(is_markdown=False).startswith("…\ncode\n")
    answer.write("```\n" + "prose\n" * MAX_PREVIEW)
    assert answer.end(is_markdown=True).startswith("…\nprose\n")


def test_a_progress_bar_shows_its_latest_state():
    answer = answer_of("Start\n", "x" * (MAX_PREVIEW - 1), "\r\x1b[3")
    assert "[3" not in answer.end(is_markdown=False)
    answer.write("2m50%")
    assert answer.end(is_markdown=False).endswith("\n50%")
    answer.write("\r100%\n")
    assert answer.whole() == "Start\n100%\n"
