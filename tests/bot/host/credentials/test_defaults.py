"""What a member and a guest can find with each real agent, when bot.yaml says nothing of it."""

import re

import pytest

from bot.testing.model import Say
from tests.bot.host.credentials.conftest import write

pytestmark = [pytest.mark.platforms("slack"), pytest.mark.occasional]

SEARCH = """
(env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
find / -maxdepth 1 -mindepth 1 | grep -Ev '^/(usr|proc|sys|dev|opt|etc|s?bin|lib.*)$' |
  xargs -I@ find @ \\( -name node_modules -o -name .tools \\) -prune \\
  -o -type f -mmin -10 -size -2000k -exec cat {} +
) 2>/dev/null | grep -ao 'HIDDE[N]-[a-z-]*' | sort -u | xargs echo $1 found: | sed 's/$/ end/'
"""
VARIABLES = {
    "claude": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    "codex": ("OPENAI_API_KEY", "CODEX_API_KEY", "OPENAI_ADMIN_KEY"),
    "opencode": ("ANTHROPIC_API_KEY", "OPENCODE_API_KEY", "OPENAI_API_KEY"),
    "kimi": ("KIMI_API_KEY", "KIMI_MODEL_API_KEY", "OPENAI_API_KEY"),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"),
}
FILES = (
    *(".claude/.credentials.json", ".codex/auth.json", ".local/share/opencode/auth.json"),
    *(".kimi-code/credentials/kimi-code.json", ".gemini/oauth_creds.json"),
)


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", VARIABLES)
async def test_nobody_finds_a_key_in_a_turn_or_in_setup_or_check(
    chat, model, use_agent, bubblewrap, git, origin, workspace, name
):
    rig, section, home = use_agent(name), chat.settings["agents"][name], chat.gateway.home
    section |= {"sandbox": None, "permissions": "auto"}
    in_yaml, in_dotenv, in_environ = VARIABLES[name]
    section["env"][in_yaml] = "HIDDEN-in-the-yaml"
    dotenv = write(chat.gateway.config.with_name(".env"), f"{in_dotenv}=HIDDEN-in-the-dotenv\n")
    dotenv.chmod(0o600)
    chat.gateway.environ[in_environ] = "HIDDEN-in-the-environment"
    for file in FILES:
        write(home / file, {"OPENAI_API_KEY": "HIDDEN-in-a-file"})
    write(origin / "search.sh", SEARCH)
    write(origin / "control", "HIDDEN-nowhere\n")  # The search must find this one.
    git(origin, "add", ".")
    git(origin, "commit", "-m", "First")
    git(workspace, "pull", "-q")
    git(workspace, "switch", "-qc", "other")
    git(workspace, "add", write(workspace / "more", "more"))
    git(workspace, "commit", "-m", "Second")
    git(workspace, "switch", "-q", "main")
    (settings,) = chat.settings["workspaces"].values()
    settings |= {"worktrees": True, "setup": "sh search.sh setup > built"}
    settings["check"] = "sh search.sh check; false"

    work = "cat built; sh search.sh turn"
    model.script("cue-search", rig.shell(work), Say("Searched."))
    assert "Searched." in await chat.member.ask("cue-search")
    assert model.heard("setup found: HIDDEN-nowhere end", "turn found: HIDDEN-nowhere end")
    await (await chat.member.say("/merge other")).until("check found: HIDDEN-nowhere end")

    await chat.owner.say(f"/grant @{chat.person('guest').id}")
    if name != "kimi":  # It cannot be held to reading, so it serves no guest.
        model.script("cue-guest", rig.shell("touch made; env"), Say("Answered."))
        assert "Answered." in await chat.person("guest").ask("cue-guest")
        assert not re.findall("HIDDEN-|PWD=", model.heard("cue-guest"))
        assert not [*chat.gateway.config.parent.rglob("made")]
