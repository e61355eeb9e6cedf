"""What each flavour of agent can do."""

from pathlib import PurePosixPath

from bot.host.drivers.declaration import Traits
from bot.link.command_folders import CommandFolder, skills_in
from bot.link.user_folders import UserFolder

OPENCODE_CONFIG = UserFolder(
    path=".config/opencode",
    variable="XDG_CONFIG_HOME",
    below="opencode",
    shown=("*.md", "agent", "agents", "mode", "modes", "prompts", "rules", "node_modules"),
    extensions=(
        *("skill", "skills", "command", "commands"),
        *("plugin", "plugins", "tool", "tools", "lib"),
    ),
)
OPENCODE_DATA = UserFolder(path=".local/share/opencode", variable="XDG_DATA_HOME", below="opencode")
KIMI_FOLDER = UserFolder(
    path=".kimi-code",
    variable="KIMI_CODE_HOME",
    shown=("*.md", "agents", "bin/rg"),
    extensions=("skills", "hooks", "plugins"),
)
GEMINI_FOLDER = UserFolder(
    path=".gemini",
    variable="GEMINI_CLI_HOME",
    below=".gemini",
    shown=("*.md", "policies", "tmp/bin/rg"),
    extensions=("skills", "commands", "agents", "hooks", "extensions/*/[!.]*"),
)

PLAIN = Traits(modes=("ask", "edits", "auto"))
OPENCODE = Traits(
    modes=("read", "ask", "edits", "auto"),
    shows_calls=True,
    steers=True,
    forks=True,
    forks_elsewhere=False,
    commands=("compact", "init"),
    # It would run a command's inline shell, and read its `@path`, without asking.
    command_folders=(
        CommandFolder(path=PurePosixPath(".opencode/commands"), first_argument=1, sets_model=True),
        CommandFolder(path=PurePosixPath(".opencode/command"), first_argument=1, sets_model=True),
        *skills_in(".opencode", ".agents", ".claude", depth=3),
    ),
    variables=("OPENCODE_*",),
    login=("~/.local/share/opencode/auth.json:rw", "~/.config/opencode"),
    terminal=("--session", "{id}"),
)
KIMI = Traits(
    modes=("ask", "edits", "auto"),
    shows_calls=True,
    plans=True,
    commands=("compact",),
    command_folders=skills_in(".kimi-code", ".agents", depth=3),
    variables=("KIMI_*",),
    login=("~/.kimi-code/config.toml", "~/.kimi-code/credentials:rw"),
    terminal=("--session", "{id}"),
)
GEMINI = Traits(
    modes=("read", "ask", "edits", "auto"),
    shows_calls=True,
    # It expands none of them over ACP.
    command_folders=(
        CommandFolder(path=PurePosixPath(".gemini/commands"), suffix=".toml"),
        *skills_in(".gemini", ".agents", is_literal=True),
    ),
    variables=("GEMINI_*", "GOOGLE_*"),
    login=(
        *("~/.gemini/oauth_creds.json:rw", "~/.gemini/google_accounts.json"),
        *("~/.gemini/settings.json", "~/.gemini/.env", "~/.gemini/GEMINI.md"),
    ),
    terminal=("--resume", "{id}"),
)
