"""What each flavour of agent can do."""

from dataclasses import replace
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
OPENCODE_CONFIGS = (
    OPENCODE_CONFIG,
    replace(OPENCODE_CONFIG, path=".opencode", variable="", below=""),
    replace(OPENCODE_CONFIG, path=".opencode", variable="OPENCODE_CONFIG_DIR", below=""),
)
OPENCODE_CACHE = UserFolder(
    path=".cache/opencode",
    variable="XDG_CACHE_HOME",
    below="opencode",
    shown=("bin/rg", "packages/*"),
)
OPENCODE_STATE = UserFolder(
    path=".local/state/opencode", variable="XDG_STATE_HOME", below="opencode"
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
    shown=("*.md", "policies", "tmp/bin/rg", "*-enablement.json", "extensions/*-enablement.json"),
    extensions=("skills", "commands", "agents", "hooks", "extensions/*/[!.]*"),
)
_OF_ALL_AGENTS = UserFolder(path=".agents", shown=("*.md", "agents"), extensions=("skills",))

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
    # Its catalogue, and the subscriptions. A provider with a key is reached through a route.
    providers=(
        *("opencode.ai", "models.opencode.ai", "models.dev"),
        *("chatgpt.com", "auth.openai.com", "api.githubcopilot.com", "*.githubcopilot.com"),
    ),
    folders=(
        *(*OPENCODE_CONFIGS, OPENCODE_DATA, OPENCODE_CACHE, OPENCODE_STATE, _OF_ALL_AGENTS),
        UserFolder(path=".claude", shown=("CLAUDE.md",), extensions=("skills",)),
    ),
    terminal=("--session", "{id}"),
)
KIMI = Traits(
    modes=("ask", "edits", "auto"),
    shows_calls=True,
    plans=True,
    commands=("compact",),
    command_folders=skills_in(".kimi-code", ".agents", depth=3),
    variables=("KIMI_*",),
    providers=("api.kimi.com", "auth.kimi.com", "api.kimi.ai", "auth.kimi.ai"),
    needless_hosts=("*.kimi.com", "*.kimi.ai"),
    folders=(KIMI_FOLDER, _OF_ALL_AGENTS),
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
    providers=(
        *("generativelanguage.googleapis.com", "aiplatform.googleapis.com"),
        *("cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
    ),
    needless_hosts=("play.googleapis.com", "www.googleapis.com"),
    folders=(GEMINI_FOLDER, replace(_OF_ALL_AGENTS, variable="GEMINI_CLI_HOME", below=".agents")),
    terminal=("--resume", "{id}"),
)
