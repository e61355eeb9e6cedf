"""Which tool calls need no scan, because they are known to change no file."""

from bot.host.permissions import chains
from bot.host.permissions.decisions import Request
from bot.host.system.site import Site

_PROGRAMS = {"cd", "pwd", "ls", "cat", "head", "tail", "nl", "wc", "grep", "rg", "echo"}
_GIT_COMMANDS = {"status", "diff", "log", "show", "blame", "ls-files", "rev-parse"}
_OPTIONS_THAT_ACT = "--output", "--pre", "--ext-diff", "--hostname-bin"


def changes_nothing(request: Request, site: Site) -> bool:
    if request.kind != "run" or request.language != "bash":
        return request.kind == "read" or request.is_reading
    parts = chains.read(" ".join(request.subjects), site.folder)
    return bool(parts and all(_only_reads(*part.words) for part in parts))


def _only_reads(program: str, *arguments: str) -> bool:
    if any(argument.startswith(_OPTIONS_THAT_ACT) for argument in arguments):
        return False
    return program in _PROGRAMS or (
        program == "git" and not _GIT_COMMANDS.isdisjoint(arguments[:1])
    )
