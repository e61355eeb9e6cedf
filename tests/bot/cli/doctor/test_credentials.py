"""What doctor says of an agent's credentials in the sandbox, with a stand-in for its program."""

from bot.testing.parts import require_bubblewrap
from tests.bot.host.credentials.conftest import write

# It is logged in with a key, or with a keyring that is not in the sandbox.
PROGRAM = '#!/bin/sh\n[ "$1" = --version ] || [ "$ANTHROPIC_API_KEY" ] || [ -e ~/keyring ]\n'


async def test_doctor_says_which_credentials_stay_outside(site, crewline, tmp_path):
    require_bubblewrap()
    (program := tmp_path / "program").write_text(PROGRAM)
    program.chmod(0o755)
    (site.home / "keyring").touch()
    (site.home / ".claude").mkdir()
    (site.home / ".claude/settings.json").write_text("{}")
    write(site.home / ".codex/config.toml", {"cli_auth_credentials_store": "keyring"})
    write(site.home / ".local/share/opencode/auth.json", {"odd": {"type": "api", "key": "made-up"}})
    common = {"driver": "claude", "command": [program], "sandbox": True}
    agents = {
        "keyed": common | {"env": {"ANTHROPIC_API_KEY": "made-up"}},
        "cloud": common | {"env": {"CLAUDE_CODE_USE_VERTEX": "1"}},
        "mounted": common | {"mounts": ["~/.claude"]},
        "ringed": common,
        "stored": common | {"driver": "codex"},
        "lost": common | {"driver": "acp", "flavour": "opencode"},
    }
    site.configure({"agents": agents})
    said = (await crewline("doctor")).output
    assert "keyed: its model's credentials stay outside the sandbox." in said
    assert "cloud: in the sandbox, it can read your Google Cloud credentials." in said
    assert f"mounted: in the sandbox, it can read all of {site.home}/.claude/settings.json" in said
    assert "stored: in the sandbox, it is not logged in." in said
    assert 'keyring. Set cli_auth_credentials_store = "file"' in said
    assert "lost: The provider odd does not work in the sandbox" in said
    assert "ringed: in the sandbox, it is not logged in." in said
