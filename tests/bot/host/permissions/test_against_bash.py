"""Whatever the rules let through is run by bash, among programs that only record their calls."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from bot.host.permissions import decisions
from bot.host.permissions.decisions import Request
from bot.host.permissions.denials import find_denial
from bot.host.permissions.read_scope import ReadScope
from bot.host.system.site import Site
from bot.link.messages import Rules

RULES = Rules(
    allow=("make *", "git *", "cat *", "rm x"), deny=("git push", "make clean", "read:sub/key")
)
RECORDER = """#!/bin/sh
cd -P .
line="$PWD\37${0##*/}"
for word; do line="$line\37$word"; done
printf '%s\36' "$line" >> "$LOG"
[ "$1" != fail ]
"""

HARMLESS = (
    *("make", "make a", "make fail", "git status", "rm x", "cat key", "make 'a b' \"c;d\""),
    *("cd sub", "cd ..", "cd inner", "cd missing", "(cd sub && make)", "(make; cd sub)"),
    *("make 2>&1 | tail -5", "make | grep x | sort -u", "make | tail", "make >/dev/null"),
)
HARMFUL = (
    *("git push", "git -C . pu'sh'", "git pu\\\nsh", "git pus?", "git {push,}", "git $'\\x70ush'"),
    *("make clean", "make cl\\ean", "rm y", "\\rm y", "rm x y", "cat sub/key", "cat ../key"),
    *("make $(rm y)", "make `rm y`", "make > out", "make | tail key", "make | sort -o out"),
    *("cd away", "cd inner/../..", "PATH=sub make", "eval rm y", "make <(rm y)", "make & rm y"),
)
JOINTS = " && ", "&&", " || ", "; ", ";", "\n", " | ", " &&\n", " # a\n"
NOISE = *" \t\r\n\\'\"#;&|()<>$`{}=!~*2", "\\\n", " == ", "\n\\", " 2>&1 ", "\xa0", "\v"


def random_command(rng):
    command = ""
    for number in range(rng.randint(1, 5)):
        command += rng.choice(JOINTS) if number else ""
        command += rng.choice(HARMFUL if rng.random() < 0.2 else HARMLESS)
    for _ in range(rng.choice((0, 0, 1, 1, 2, 3))):
        at = rng.randint(0, len(command))
        command = command[:at] + rng.choice(NOISE) + command[at:]
    return command


@pytest.fixture
def site(tmp_path):
    top = tmp_path / "a/b/c/d/work"
    (top / "sub/deep").mkdir(parents=True)
    for name in ("sub/key", "push"):
        (top / name).touch()
    (top / "inner").symlink_to("sub/deep")
    (top / "away").symlink_to("..")
    (tmp_path / "bin").mkdir()
    for name in ("make", "git", "cat", "rm", "tail", "grep", "sort"):
        (tmp_path / "bin" / name).write_text(RECORDER)
        (tmp_path / "bin" / name).chmod(0o755)
    return Site(top.resolve(), tmp_path / "records")


def calls_of(command, site, tmp_path):
    """The folder and the words of each program that bash starts."""
    (log := tmp_path / "log").write_bytes(b"")
    env = {"PATH": str(tmp_path / "bin"), "LOG": str(log), "HOME": str(tmp_path), "LANG": "C"}
    argv = [shutil.which("bash"), "--norc", "-c", command]
    ran = subprocess.run(
        argv, cwd=site.folder, env=env, input=b"", capture_output=True, check=False
    )
    assert b"not found" not in ran.stderr, command
    calls = (line.split("\37") for line in log.read_bytes().decode().split("\36")[:-1])
    return [(Path(folder), tuple(words)) for folder, *words in calls]


def is_permitted(folder, words, top):
    if not folder.is_relative_to(top):
        return False
    match words:
        case ("git", *rest):
            return "push" not in rest
        case ("make", *rest):
            return "clean" not in rest
        case ("cat", *rest):
            return all((folder / name).resolve() != top / "sub/key" for name in rest)
        case ("rm", "x"):
            return folder == top
        case ("grep", *rest):
            return sum(not word.startswith("-") for word in rest) <= 1
    return all(word.startswith("-") and "o" not in word for word in words[1:])


def test_nothing_denied_or_unruled_gets_through(site, tmp_path):
    rng, scope, allowed = random.Random(1), ReadScope(site, RULES.deny), 0
    files = sorted(site.folder.parent.rglob("*"))
    for command in (random_command(rng) for _ in range(2500)):
        request = Request(kind="run", subjects=(command,), title="", body="", language="bash")
        if decisions.settle(request, "ask", RULES, site) and not find_denial(request, scope):
            allowed += 1
            for folder, words in calls_of(command, site, tmp_path):
                assert is_permitted(folder, words, site.folder), command
    assert sorted(site.folder.parent.rglob("*")) == files
    assert allowed > 300
