"""A SKILL.md as people save it, and the line that is named when it is broken."""

from pathlib import PurePosixPath

import pytest
from ruamel.yaml import YAML

from bot.features.skills.header import parse, skill_name
from bot.features.skills.reading import Broken

PATH = PurePosixPath("ship/SKILL.md")
CLEAN = "---\nname: ship\ndescription: Ship it.\n---\nBody.\n"


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{CLEAN}",
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"\n  \n{CLEAN}",
        CLEAN.replace("---\n", "--- \t\n"),
        CLEAN.replace("name: ship\n", "# A comment\n\n"),
        CLEAN.replace("name: ship", "name: Another Name"),
        CLEAN.replace("description: ", "Description："),
        CLEAN.replace("description: ", "description:\xa0"),
        CLEAN.replace("Ship it.", "'Ship it.' # why"),
        CLEAN.replace("Ship it.", "Ship it.  # why"),
        CLEAN.replace("Ship it.", "Ship\n  it."),
        CLEAN.replace(" Ship it.", "\n  Ship\n  it."),
        CLEAN.replace("Ship it.", ">-\n  Ship\n  it."),
        CLEAN.replace("Ship it.", "|\n  Ship\n\n  it."),
        CLEAN.replace("it.\n", "it.\nmetadata:\n  owner: me\ntags:\n- a\nhooks: {a: [b]}\n"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_as_a_clean_one(text):
    written = parse(text.encode(), PATH).written("ship")
    assert written == b'---\nname: "ship"\ndescription: "Ship it."\n---\nBody.\n'


@pytest.mark.parametrize(
    "about",
    [
        "Use when: the build is red",
        "Fixes issue #12 in C#",
        '"Ship" means release',
        "[beta] Ships: fast",
        "*Always* use `make`",
        "@team's 100% --- \\n 发布 🚀",
        "null",
    ],
)
def test_a_description_stays_text_and_is_written_as_yaml(about):
    document = parse(CLEAN.replace("Ship it.", f"{about}\nargument-hint: [a] [b]").encode(), PATH)
    _, header, _ = document.written("ship").decode().split("---")
    expected = {"name": "ship", "description": about, "argument-hint": "[a] [b]"}
    assert YAML(typ="safe", pure=True).load(header) == expected


@pytest.mark.parametrize(
    ("content", "kind", "line"),
    [
        (b"", "no_header", 1),
        (b"# Ship\n\n---\n", "no_header", 1),
        (b"\n---\nname: ship\nBody", "open_header", 2),
        (b"---\n---\n", "no_description", 1),
        (b"---\nname: ship\ndescription:\n---\n", "no_description", 3),
        (b"---\nname: ship\ndescription: [a, b]\n---\n", "no_description", 3),
        (b"---\nname: ship\ndescription: [never closed\nlicense: MIT\n---\n", "not_yaml", 3),
        (b'---\nname: ship\ndescription: "never closed\n\n\n---\n', "not_yaml", 3),
        (b"---\nname: ship\ndescription: [\n---\n", "not_yaml", 3),
        (b"---\nname: ship\n  description: indented\n---\n", "not_yaml", 3),
        (b"---\nname: ship\n\tdescription: tab\n---\n", "not_yaml", 3),
        (b"---\ndescription: a\n  b\nno colon\nlicense: MIT\n---\n", "not_yaml", 4),
        (b"---\njust words\n---\n", "not_yaml", 2),
        (b"---\nname: a\ndescription: '\x01'\n---\n", "not_yaml", 3),
        (b"---\ndescription: a\nname: b\ndescription: c\n---\n", "repeated_key", 4),
        (b"---\nname: ship\ndescription: caf\xe9\n---\n", "not_utf8", 3),
        (CLEAN.encode("utf-16"), "not_utf8", 1),
        pytest.param(b"---\na: " + b"x" * 20_000 + b"\n---\n", "long_header", 1, id="long"),
        pytest.param(b"---\na:\n" + b"- " * 2000 + b"\n---\n", "not_yaml", 1, id="deep"),
    ],
)
def test_a_broken_file_is_named_with_its_line(content, kind, line):
    with pytest.raises(Broken) as caught:
        parse(content, PATH)
    problem = caught.value.problem
    assert (problem.kind, problem.path, problem.line) == (kind, "ship/SKILL.md", line)


def test_a_nul_in_the_body_does_not_reach_an_agent():
    assert b"\0" not in parse(f"{CLEAN}\0".encode(), PATH).written("ship")


def test_names_are_written_as_every_agent_accepts_them():
    names = ["Release_Notes", "fix it", "v1.2", "发布", "a/b", "", "x" * 65]
    assert [*map(skill_name, names)] == ["release-notes", "fix-it", "v1-2", *[None] * 4]
