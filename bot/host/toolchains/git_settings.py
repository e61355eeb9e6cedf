"""Copies the user's git settings that name no program and no credential. It all blocks."""

import os
import re
import subprocess
from pathlib import Path

from bot.host.toolchains.survey import Survey
from bot.link.messages import Failed

DEADLINE = 10.0

_KEPT = re.compile(
    r"(user|author|committer)\.(name|email)|core\.(autocrlf|eol|safecrlf|whitespace|commentchar)"
    r"|init\.defaultbranch|pull\.(rebase|ff)|merge\.(ff|conflictstyle)|diff\.algorithm"
    r"|rebase\.(autosquash|autostash|updaterefs)|rerere\.enabled|fetch\.prune|alias\.[a-z\d-]+"
)
_UNSIGNED = {"commit.gpgsign": "false", "tag.gpgsign": "false"}
"""The signing key stays outside, so this also overrules the system's settings."""


def copy_git_settings(survey: Survey) -> None:
    """The copy goes in `~/.config/git`, which leaves `~/.gitconfig` to the session or a mount."""
    theirs, ours = survey.place("XDG_CONFIG_HOME", ".config") / "git", survey.home / ".config/git"
    found = _settings(survey, [theirs / "config", survey.home / ".gitconfig"])
    kept = {
        key: value
        for key, value in found.items()
        if _KEPT.fullmatch(key) and not re.search(r"^!|://|\s-c\s|^-c\s", value)
    }
    survey.files[ours / "config"] = "".join(map(_entry, (kept | _UNSIGNED).items()))
    ignore = survey.home / found.get("core.excludesfile", str(theirs / "ignore")).removeprefix("~/")
    survey.files[ours / "ignore"] = survey.read(ignore) or None


def _settings(survey: Survey, files: list[Path]) -> dict[str, str]:
    """Have git read the files, as only it knows their syntax. An `includeIf` does not apply."""
    found: dict[str, str] = {}
    for file in filter(survey.read, files):
        argv = "git", "config", f"--file={file}", "--includes", "--list", "--show-origin", "-z"
        env = {"HOME": str(survey.home), "PATH": os.environ.get("PATH", os.defpath)}
        try:
            run = subprocess.run(argv, cwd="/", env=env, capture_output=True, timeout=DEADLINE)
        except OSError:  # Git is not installed.
            continue
        except subprocess.TimeoutExpired:
            raise Failed("sandbox_failed", "too_slow") from None
        if run.returncode < 0:  # The survey would be kept without the user's name.
            raise Failed("crash", str(run.returncode))
        fields = os.fsdecode(run.stdout).split("\0")
        for origin, entry in zip(fields[::2], fields[1::2], strict=False):
            key, has_value, value = entry.partition("\n")
            if survey.way_to(Path(origin.removeprefix("file:"))):
                found[key] = value if has_value else "true"
    return found


def _entry(setting: tuple[str, str]) -> str:
    section, name = setting[0].split(".")
    value = re.sub(r'["\\]', r"\\\g<0>", setting[1]).replace("\n", "\\n")
    return f'[{section}]\n\t{name} = "{value}"\n'
