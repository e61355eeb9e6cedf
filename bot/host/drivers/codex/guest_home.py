"""A home for a guest's Codex, without its user's instructions, saved rules, skills and memories.

No setting keeps Codex from loading the `AGENTS.md` and the rules of its home. So this one is a
folder inside the user's, with a link to everything else, such as the login and the conversations.
"""

from bot.host.drivers.base import Launch
from bot.link.environment import pick
from bot.link.messages import Failed

NAME = "crewline-guests"

_BUILD = f"""
set -e
umask 077
home=${{CODEX_HOME:-$HOME/.codex}}
mkdir -p "$home/{NAME}" "$home/sessions" "$home/thread-writer-locks"
cd "$home"
for name in config.toml auth.json auth.lock * .[!.]*; do
  case $name in {NAME} | AGENTS* | rules | skills | memories | *.sqlite* | *'*') continue ;; esac
  [ -e "{NAME}/$name" ] || ln -s "../$name" {NAME}/ || [ -L "{NAME}/$name" ]
done
printf '%s\\0%s' "$PWD/{NAME}" "${{CODEX_SQLITE_HOME:-$PWD}}"
"""


async def build(launch: Launch) -> dict[str, str]:
    """Make the home, and return the variables that point Codex to it and to the user's databases.

    A script does that at the site, because a sandboxed agent has a home that it can change.
    """
    site, env = await launch.furnished(), pick(launch.agent.env, ("*HOME", "PATH"))
    process = await site.start(("/bin/sh", "-c", _BUILD), env)
    try:
        output, status = await process.stdout.read(), await process.wait()
    finally:
        await process.end()
    if status:
        raise Failed("cannot_start", launch.agent.command[0], process.errors)
    home, databases = output.decode(errors="surrogateescape").split("\0")
    return {"CODEX_HOME": home, "CODEX_SQLITE_HOME": databases}
