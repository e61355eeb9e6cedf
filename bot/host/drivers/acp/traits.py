"""What each flavour of agent can do."""

from bot.host.drivers.declaration import Traits

PLAIN = Traits(modes=("ask", "edits", "auto"))
OPENCODE = Traits(
    modes=("read", "ask", "edits", "auto"),
    shows_calls=True,
    steers=True,
    plans=True,
    forks=True,
    forks_elsewhere=False,
    commands=("compact", "init"),
    variables=("OPENCODE_*",),
    login=("~/.local/share/opencode/auth.json:rw", "~/.config/opencode"),
    terminal=("--session", "{id}"),
)
KIMI = Traits(
    modes=("ask", "edits", "auto"),
    shows_calls=True,
    plans=True,
    commands=("compact",),
    variables=("KIMI_*",),
    login=("~/.kimi-code/config.toml", "~/.kimi-code/credentials:rw"),
    terminal=("--session", "{id}"),
)
GEMINI = Traits(
    modes=("read", "ask", "edits", "auto"),
    shows_calls=True,
    variables=("GEMINI_*", "GOOGLE_*"),
    login=(
        *("~/.gemini/oauth_creds.json:rw", "~/.gemini/google_accounts.json"),
        *("~/.gemini/settings.json", "~/.gemini/.env", "~/.gemini/GEMINI.md"),
    ),
    terminal=("--resume", "{id}"),
)
