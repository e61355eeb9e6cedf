import re
import string
import typing
from pathlib import Path

import pytest

import bot
from bot.base.translations import Translator, catalogue
from bot.config.alerts import AlertKind
from bot.core.commands import Category
from bot.gateway import command_reference
from bot.gateway.features import COMMANDS
from bot.link.messages import FailureKind
from bot.router.arguments import bind, recognise
from connectors.card import MAX_LINE
from connectors.model import Person
from storage.tables import TurnState

ENGLISH, CHINESE = catalogue("en"), catalogue("zh")


def placeholders(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name}


def test_the_catalogues_are_in_step():
    aliases = {f"alias.{it.name}" for it in COMMANDS} | {"alias.compact"}
    assert CHINESE.keys() - aliases == ENGLISH.keys() | {f"help.{it.name}" for it in COMMANDS}
    for key, text in ENGLISH.items():
        assert placeholders(CHINESE[key]) == placeholders(text), key
        is_prose = re.search("[a-z] [a-z]", text) and not key.startswith("example.")
        assert CHINESE[key] != text or not is_prose, key


@pytest.mark.parametrize("catalogue", [ENGLISH, CHINESE], ids=["en", "zh"])
def test_every_command_has_a_category_and_an_example_that_fits_it(catalogue):
    someone = Person(id="p", name="name")
    for command in COMMANDS:
        assert command.category is not Category.PLUGINS, f"give /{command.name} a Category"
        name, rest = recognise(catalogue[f"example.{command.name}"])
        assert name == command.name
        bind(command.parameters, rest, [someone])


def test_every_entry_that_the_source_names_exists():
    source = "".join(file.read_text() for file in Path(bot.__file__).parent.rglob("*.py"))
    named = {
        *re.findall(r'\.(?:plain|markdown|note)\(\s*"([\w.]+)"', source),
        *(f"refusal.{reason}" for reason in re.findall(r'Refusal\("(\w+)"', source)),
        *(f"failure.{kind}" for kind in typing.get_args(FailureKind)),
        *(
            f"{part}.{kind}"
            for part in ("alert_title", "alert", "remedy")
            for kind in typing.get_args(AlertKind)
        ),
        *(f"state.{state}" for state in typing.get_args(TurnState)),
    }
    assert len(named) > 100
    assert named <= ENGLISH.keys()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_entry_spells_commands_and_nothing_else_with_the_platforms_prefix(language):
    names = "|".join({"compact", *(command.name for command in COMMANDS)})
    command = re.compile(rf"(?<![\w}}])/(?=(?:{names}|\{{(?:name|close)\}})(?![\w/-]))", re.ASCII)
    slack, lark = Translator(language, "!"), Translator(language)
    for key, text in catalogue(language).items():
        assert slack.entry(key) == command.sub("!", text), key
        assert lark.entry(key) == text
    assert not [it.name for it in COMMANDS if command.search(it.help(slack))]


def test_only_a_blank_that_holds_commands_is_respelled():
    slack, theirs = Translator("en", "!"), "say /new in /tmp"
    for say in (slack.plain, slack.markdown, lambda *key, **it: "".join(slack.note(*key, **it))):
        assert say("reply.renamed", title=theirs).endswith(theirs)
        assert "!merge team/new" in say("reply.closed", resume="/merge team/new")


def test_peoples_text_stays_text_and_a_note_stays_short():
    words = Translator("en")
    assert words.markdown("reply.renamed", title="[a](b) *c*").endswith(r"\[a\](b) \*c\*")
    who = Person(id="p")
    note = words.note("approval.allowed", who=who, what="x" * 1000)
    assert who in note
    assert sum(len(part) for part in note if part != who) <= MAX_LINE


@pytest.mark.parametrize(
    ("seconds", "said"), [(0.26, "0.3 s"), (59, "59 s"), (3600, "1 h"), (3725, "1 h 2 min")]
)
def test_durations(seconds, said):
    assert Translator("en").duration(seconds) == said


def test_the_manual_lists_todays_commands():
    assert (
        Path(__file__).parents[3] / "docs/commands.md"
    ).read_text() == command_reference.page(), "make docs"
