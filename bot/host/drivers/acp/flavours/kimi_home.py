"""A home for Kimi that has our settings, and is otherwise its user's.

Kimi takes a hook only from the `config.toml` of its home. So ours is a folder inside the user's,
with a changed copy of that file and a link to everything else: the login and the conversations.
A sandbox needs none of that, since its copy of the file is its own. Skills are named in that file
too, and differ between sessions, so a session with skills has its home in a folder of the host's.
"""

import shlex
import tomllib
from pathlib import Path

import tomli_w

from bot.host.drivers.acp.protocol import files
from bot.host.drivers.base import Json, Site
from bot.host.drivers.jsonrpc import RpcError

NAME = "crewline"

# Any status but 2 would let the call run.
_HOOK = {"command": '"$CREWLINE_PYTHON" -I -S "$CREWLINE_HOOK" || exit 2', "timeout": 600}
# Each starts work that would outlast its turn. Without the task tools, commands and subagents
# stay in the foreground.
_DISABLED = (
    *("TaskList", "TaskOutput", "TaskStop", "WaitFor", "CronCreate", "CronDelete", "CronList"),
    *("CreateGoal", "GetGoal", "SetGoalBudget", "UpdateGoal", "TowerInit", "TowerSpawn"),
)
_BUILD = f"""
set -e
umask 077
mkdir -p "$1" "$ours"
cd "$1"
mkdir -p sessions credentials oauth blobs store cache
touch session_index.jsonl
for name in * .[!.]*; do
  case $name in {NAME} | config.toml) continue ;; esac
  if [ -e "$name" ] && [ ! -L "$ours/$name" ] && [ ! -d "$ours/$name" ]; then
    ln -sf "$back/$name" "$ours/" || [ -L "$ours/$name" ]
  fi
done
cat > "$ours/config.$$"
mv "$ours/config.$$" "$ours/config.toml"
"""


async def read_config(site: Site, home: Path) -> Json:
    """Read the user's config.toml. Raises `RpcError` or `TOMLDecodeError`."""
    try:
        text = await files.read(site, str(home / "config.toml"))
    except RpcError as error:
        if error.code != files.NOT_FOUND:
            raise
        return {}
    return tomllib.loads(text.removeprefix("\ufeff"))


def ours(config: Json) -> Json:
    """The user's settings with ours added."""
    tools = config.get("tools", {})
    hooks = [{"event": event, **_HOOK} for event in ("SessionStart", "PreToolUse")]
    return config | {
        "hooks": [*config.get("hooks", ()), *hooks],
        "tools": {**tools, "disabled": [*tools.get("disabled", ()), *_DISABLED]},
    }


def with_skills(config: Json, site: Site) -> Json:
    if not site.skills:
        return config
    return config | {
        "extra_skill_dirs": [*config.get("extra_skill_dirs", ()), str(site.skills.folder)]
    }


async def build(site: Site, home: Path, config: Json) -> Path:
    """Make our home for Kimi. That runs at the site, as a sandbox may have the user's mounted."""
    made, back = home / NAME, ".."
    if site.skills:
        made = Path.home() / f".{NAME}-kimi" if site.sandbox else site.skills.home_for("kimi", home)
        back = str(home)
    script = f"ours={shlex.quote(str(made))} back={shlex.quote(back)}{_BUILD}"
    text = tomli_w.dumps(with_skills(ours(config), site))
    await files.run_script(site, script, str(home), text.encode())
    return made
