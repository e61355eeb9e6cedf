from pathlib import Path

import pytest

from bot.host.drivers.declaration import drivers
from bot.host.slash_commands import discovery
from bot.host.slash_commands.templates import parse
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.link.messages import AgentCommand

FOLDERS = SKILLS, COMMANDS = drivers()["claude"].traits(None).command_folders


@pytest.mark.parametrize(
    ("text", "about", "hint"),
    [
        ("# Fix it\nNow.", "Fix it", ""),
        ("---\ndescription: Fix 'it'\nargument-hint: \"a\" # b\n---\nGo", "Fix 'it'", "a"),
        ("---\ndescription: 'A: b'\nargument-hint: [a] [b]\n---\nGo", "A: b", "[a] [b]"),
        (
            "\ufeff---\r\ndescription: >-\r\n  One\r\n\r\n  two\r\nmodel: x\r\n---\r\nGo",
            "One two",
            "",
        ),
    ],
)
def test_a_header_is_read_as_leniently_as_agents_read_it(text, about, hint):
    template = parse(COMMANDS, "git/Spec.plan.md", text.encode())
    assert template.describe() == AgentCommand("git:Spec.plan", about, hint)
    assert not template.may_grant


@pytest.mark.parametrize(
    "header",
    [
        "allowed-tools: Bash\n---",
        "description: x\nhooks:\n  Stop: []\n---",
        '"allowed\\x2dtools": Bash\n---',
        "{allowed-tools: Bash}\n---",
        "  allowed-tools: Bash\n---",
        "# note\n  allowed-tools: Bash\n---",
        "description: x\rallowed-tools: Bash\n---",
        "allowed-tools: Bash ---",
    ],
)
def test_a_header_that_may_allow_tools_is_noticed_however_it_is_written(header):
    assert parse(COMMANDS, "x.md", f"---\n{header}\nGo".encode()).may_grant


def test_arguments_and_inline_shell():
    text = (
        b"---\narguments: [a, b]\n---\n$0|$ARGUMENTS[1]|$b|$5|$HOME !`ls $0` a!`b`\n```!\nx\ny\n```"
    )
    template = parse(COMMANDS, "x.md", text)
    assert template.shell_commands == ["ls $0", "x\ny"]
    assert template.fill(template.texts[0], "$1 'b c'").strip() == "$1|b c|b c|$5|$HOME"


@pytest.mark.platforms("web")
async def test_a_folder_and_a_commit_give_the_same_and_no_link_leads_to_a_secret(
    tmp_path, workspace, git
):
    files = {
        ".claude/commands/a/b.md": "B",
        ".claude/commands/a b.md": "No name",
        ".claude/commands/huge.md": "x" * 200_001,
        ".claude/commands/部署.md": "部署\n",
        "kept/skills/one/SKILL.md": "---\nname: first\n---\nOne",
        "kept/two/SKILL.md": "Two",
    }
    for name, text in files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text)
    (workspace / ".claude/commands/wide.md").write_text("Wide", "utf-16")
    (tmp_path / "outside.md").write_text("secret")
    (workspace / ".env").write_text("secret")
    links = {".claude/skills": "../kept/skills", "kept/skills/two": "../two"}
    links |= {".claude/commands/out.md": tmp_path / "outside.md"}
    links |= {".claude/commands/env.md": "../../.env", ".claude/commands/loop.md": "loop.md"}
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    git(workspace, "init", "-q")
    git(workspace, "add", ".claude", "kept")
    git(workspace, "commit", "-qm", "First")
    site = Site(workspace, tmp_path / "records")
    for found in (
        discovery.in_folder(site, FOLDERS),
        await discovery.in_base(Git(site), None, FOLDERS, Path()),
    ):
        about = {it.names[0]: it.describe().about for it in found}
        assert about == {"first": "One", "two": "Two", "a:b": "B", "部署": "部署"}
