"""What a person approves of a patch is what Codex does with it."""

import contextlib
import random
from dataclasses import replace

import pytest

from bot.host.drivers.codex import patches
from bot.link.messages import Rules
from bot.testing.agents.codex import patch, shell
from bot.testing.gateway import eventually

WORDS = ("a", "b", "c", "", " a", "b ", "\tc", "it’s", "it's", "a\fb", "*** End")


def random_case(chance):
    """A file's text, and an update that is about its lines but often spells them otherwise."""
    lines = chance.choices(WORDS, k=chance.randrange(8))
    ends = chance.choice([["\n"], ["\r\n"], ["\n", "\r\n"], ["\n", "\r"]])
    text = "".join(line + chance.choice(ends) for line in lines)
    update, at = [], 0
    for _ in range(chance.choice([1, 1, 2, 3])):
        at += chance.randrange(2)
        has_anchor = at < len(lines) and chance.random() < 0.2
        update.append(f"@@ {lines[at]}" if has_anchor else "@@")
        at += has_anchor
        for sign in chance.choices(" +-", k=chance.randint(1, 4)):
            if sign == "+":
                update.append(f"+{chance.choice(WORDS)}")
            else:
                line = lines[at] if at < len(lines) else ""
                update.append(sign + chance.choice([line, line, line.strip()]))
                at += 1
        if chance.random() < 0.1:
            update.append("*** End of File")
    return text.rstrip("\r\n") if chance.random() < 0.2 else text, update


async def test_codex_makes_of_each_file_what_was_predicted(codex, model):
    chance, predicted, body = random.Random(7), {}, []
    while len(predicted) < 20:
        name, (text, update) = f"f{len(predicted)}", random_case(chance)
        with contextlib.suppress(patches.PatchError):
            predicted[name] = patches.updated(
                patches.PatchEntry("Update", name, lines=update), text
            )
            (codex.workspace / name).write_bytes(text.encode())
            body += [f"*** Update File: {name}", *update]
    model.script("cue-many", patch("\n".join(body)))
    assert (await codex.run("cue-many", rules=Rules(allow=("edit:*",)))).failure is None
    assert {name: (codex.workspace / name).read_bytes().decode() for name in predicted} == predicted


async def test_the_card_shows_line_ends_and_what_is_overwritten(codex, model):
    files = {"dos": "a\r\nb\r\n", "mixed": "a\r\nb\n", "kept": "old\r\n", "target": "lost\n"}
    for name, text in files.items():
        (codex.workspace / name).write_bytes(text.encode())
    for name in "xyz":
        (codex.home / name).write_text("secret\nline\n")
    bodies = {
        "*** Update File: dos\n@@\n-b\n+B": "@@ -1,2 +1,2 @@\n a\n-b\n+B",
        "*** Update File: mixed\n@@\n-b\n+b": "to CRLF.\n@@ -1,2 +1,2 @@\n a␍\n-b\n+b␍",
        "*** Add File: kept\n+old": "from CRLF to LF.\n@@ -1 +1 @@\n-old␍\n+old",
        "*** Update File: kept\n*** Move to: target\n@@\n-old\n+new": "target: This file exists.",
        "*** Add File: ../home/x\n+new": "This file exists, and is outside the workspace.",
        "*** Update File: ../home/y\n@@\n-line\n+new": "outside the workspace.\n@@\n-line\n+new",
        "*** Delete File: ../home/z": "+++ /dev/null\n\\ This file exists",
    }
    model.script("cue-edits", *map(patch, bodies))
    codex.begin("cue-edits")
    for expected in bodies.values():
        body = (await codex.decide()).body
        assert expected in body
        assert "secret" not in body
    assert {step.state for step in (await codex.result()).steps} == {"done"}
    assert (codex.workspace / "dos").read_bytes() == b"a\r\nB\r\n"
    assert (codex.workspace / "mixed").read_bytes() == b"a\r\nb\r\n"
    assert (codex.home / "x").read_text() == "new\n"
    assert not (codex.home / "z").exists()


async def test_a_patch_is_not_applied_to_anything_but_what_was_shown(codex, model):
    (linked := codex.home / "linked").symlink_to(codex.workspace)
    codex.site = replace(codex.site, folder=linked)
    await codex.launch()
    (file := codex.workspace / "list").write_text("x\n")
    (codex.workspace / "sub").mkdir()
    (codex.workspace / "link").symlink_to(codex.home / ".codex")
    in_folder = "cd sub && " + patch("*** Add File: ../link/../made\n+new").arguments["cmd"]
    model.script(
        "cue-stale",
        patch("*** Update File: list\n@@\n-x\n+y"),
        patch("*** Update File: list\n@@\n-absent\n+y"),
        shell(in_folder),
    )
    codex.begin("cue-stale")
    await eventually(lambda: codex.turn.is_waiting)
    file.write_text("first\nx\n")
    await codex.decide()
    assert (await codex.decide()).title == "Edit made"
    assert [step.state for step in (await codex.result()).steps] == ["failed", "failed", "done"]
    assert file.read_text() == "first\nx\n"
    assert (codex.workspace / "made").exists()
    assert model.heard("changed while this waited", "These lines were not found")


async def test_a_patch_does_not_follow_a_link_that_was_redirected_while_it_waited(codex, model):
    await codex.launch()
    for name in ("shown", "other"):
        (codex.workspace / name).write_text("x\n")
    (link := codex.workspace / "link").symlink_to("shown")
    model.script("cue-link", patch("*** Update File: link\n@@\n-x\n+y"))
    codex.begin("cue-link")
    await eventually(lambda: codex.turn.is_waiting)
    link.unlink()
    link.symlink_to("other")
    await codex.decide()
    assert [step.state for step in (await codex.result()).steps] == ["failed"]
    assert (codex.workspace / "other").read_text() == "x\n"
    assert model.heard("changed while this waited")


@pytest.mark.parametrize(
    "command",
    [
        "apply_patch <<'E'\n{begin}\nE\ntouch x\n{end}\nE",
        "apply_patch <<E\n{begin}\n+$(touch x)\n{end}\nE",
        "apply_patch <<'E'\n{begin}\n{end}\nE\ntouch x",
        "cd $(touch x) && apply_patch <<'E'\n{begin}\n{end}\nE",
    ],
)
def test_a_command_that_may_do_more_than_patch_is_a_command(command):
    text = command.format(begin="*** Begin Patch\n*** Add File: a", end="*** End Patch")
    assert patches.in_command(text) is None
