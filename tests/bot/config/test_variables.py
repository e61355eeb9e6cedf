import pytest

from bot.config import source
from bot.config.host_file import read_membership
from bot.config.source import ConfigError
from bot.gateway.configuration import load


@pytest.fixture
def read(tmp_path):
    def read(text, env_file="", reader=source.read, **environ):
        (tmp_path / "bot.yaml").write_text(text)
        (tmp_path / ".env").write_text(env_file)
        return reader(tmp_path / "bot.yaml", environ)

    return read


@pytest.mark.parametrize(
    ("written", "env_file", "environ", "value"),
    [
        ("${A}", "A=file", {"A": "environment"}, "environment"),
        ("${A}", "A=file", {"A": ""}, "file"),
        ("x${A}", "A=", {"A": ""}, "x"),
        ("${A:-a default}", "", {}, "a default"),
        ("${A:-a default}", "A=", {"A": ""}, "a default"),
        ("${A:-a default}", "A=file", {}, "file"),
        ("x${A:-}${B:-http://b:1}", "", {}, "xhttp://b:1"),
        (
            "$${A} $${A:-b} $${A%.py} $${{ a }} $A $$",
            "",
            {},
            "${A} ${A:-b} ${A%.py} ${{ a }} $A $$",
        ),
        ("${A}", "", {"A": "${B?}"}, "${B?}"),
        ("${A}", 'B=b\nA="${B}/${C}/${D:-d}"', {"C": "c"}, "b/c/d"),
        ("${A}", "export A = 'pa${ss'", {}, "pa${ss"),
        ("${A}", "A=first\nA=last", {}, "last"),
    ],
)
def test_what_a_value_becomes(read, written, env_file, environ, value):
    assert read(f"key: {written}", env_file, **environ).values == {"key": value}


def test_a_key_is_filled_in_too(read):
    assert read("${CHAT}: a", CHAT="C1").values == {"C1": "a"}


@pytest.mark.parametrize("reader", [load, read_membership])
@pytest.mark.parametrize(
    "written",
    ["${A-b}", "${A:?b}", "${A:=b}", "${A%.py}", "${env:A}", "${ A }", "${}", "${A", "${B:-${A}}"],
)
def test_any_other_form_is_refused_with_its_line(read, reader, written):
    with pytest.raises(ConfigError, match=r"bot.yaml:2: state_dir: only \$\{NAME\} and .* \$\$\{"):
        read(f"\nstate_dir: {written}", reader=reader, A="a")


def test_the_line_is_that_within_a_block_of_text(read):
    with pytest.raises(ConfigError, match=r"bot.yaml:3: check: only"):
        read("check: |\n  make\n  echo ${A%.py}\n")


@pytest.mark.parametrize(
    ("value", "problem"), [("s3cret${x", "only"), ('"s3cret${B}"', "the variable B is not set")]
)
def test_the_env_file_is_refused_with_its_line_and_without_its_value(read, value, problem):
    with pytest.raises(ConfigError, match=rf"\.env:4: A: {problem}.*single quotes") as refusal:
        read("", f"# A note\nZ=1\n\nA={value}\n")
    assert "s3cret" not in str(refusal.value)


def test_an_empty_variable_is_named_where_it_makes_a_value_wrong(read):
    bot = "bots:\n  work:\n    platform: slack\n    app_token: xapp-a\n    bot_token: ${TOKEN}"
    with pytest.raises(ConfigError, match=r":5: bots.work.bot_token: .*variable TOKEN is empty"):
        read(bot, reader=load, TOKEN="", PATH="")
