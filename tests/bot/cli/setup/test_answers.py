import pytest

from bot.cli.setup.answers import listed, unquoted, yes_or_no


@pytest.mark.parametrize(
    ("answers", "meant"),
    [
        (("Y", "Yes.", "yes, please", "OK!", "好的"), True),
        (("N", "No thanks", "no, thank you.", "not yet", "不用"), False),
        (("yes | make setup", "node test.js", "yarn", "nox", ""), None),
    ],
)
def test_yes_and_no_are_told_from_a_command(answers, meant):
    assert {yes_or_no(answer) for answer in answers} == {meant}


def test_only_the_quotes_around_a_whole_answer_are_dropped():
    assert unquoted("`make test`") == unquoted("“make test”") == "make test"
    assert unquoted(both := '"./a b" && "./c"') == both


@pytest.mark.parametrize("typed", ["a b, c *", '["a b", "c *"]', "`a b`；'c *',"])
def test_a_list_may_be_pasted(typed):
    assert listed(typed) == ["a b", "c *"]
