"""What systemd and launchd are told about the bot.

Both run only the gateway, and leave alone the host that it starts: that is what lets turns outlive
a restart or a crash.
"""

import os
import plistlib
import re
from dataclasses import dataclass
from pathlib import Path

STOP_DEADLINE = 30
"""Seconds, beyond those that running turns get."""
RESTART_PAUSE = 5


class Unwritable(Exception):
    """The service manager has no way to spell one of the values."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ServiceSpec:
    python: str
    config: Path
    search_path: str
    grace: float = 0

    def __post_init__(self) -> None:
        for value in (self.python, str(self.config), self.search_path):
            if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", value):
                raise Unwritable(f"{value!r} holds a control character, or is not UTF-8")


@dataclass(frozen=True, slots=True)
class Systemd:
    name: str

    @property
    def file(self) -> Path:
        root = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return root / "systemd/user" / f"{self.name}.service"

    @property
    def installed_files(self) -> list[Path]:
        return [self.file, self.file.parent / "default.target.wants" / self.file.name]

    def render(self, spec: ServiceSpec) -> str:
        if re.search(r"""["'\\]""", spec.python):
            raise Unwritable(f"systemd runs no program with a quote or backslash: {spec.python}")
        # The colon keeps systemd from reading a $ as a variable.
        argv = f":{spec.python}", "-P", "-m", "bot", "run", "--config", str(spec.config)
        return f"""\
[Unit]
Description=Crewline

[Service]
ExecStart={" ".join(map(_quoted, argv))}
ExecReload=/bin/sh -c "kill -HUP $MAINPID"
Environment={_quoted(f"PATH={spec.search_path}")}
# Only the gateway is signalled. On SIGINT it stops the host too; on SIGTERM it does not.
KillMode=process
KillSignal=SIGINT
RestartKillSignal=SIGTERM
TimeoutStopSec={STOP_DEADLINE + round(spec.grace)}
# An agent that runs out of memory must not take the bot along.
OOMPolicy=continue
# Confined sessions get control groups of their own, which limit their memory and processes.
Delegate=memory pids
DelegateSubgroup=main
Restart=on-failure
RestartSec={RESTART_PAUSE}
# bot.yaml is wrong, and trying again will not mend it.
RestartPreventExitStatus=2

[Install]
WantedBy=default.target
"""

    def to_enable(self) -> list[str]:
        return [
            "systemctl --user daemon-reload",
            f"systemctl --user enable --now {self.file.name}",
            "loginctl enable-linger",
        ]

    def to_disable(self) -> list[str]:
        return [f"systemctl --user stop {self.file.name}", "systemctl --user daemon-reload"]


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.:=-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


# launchd tells only success from failure, so a wrong bot.yaml has to look like success.
_CHECK_THEN_RUN = (
    '"$1" -P -m bot check --config "$2"; [ $? -eq 2 ] && exit 0; '
    'exec "$1" -P -m bot run --config "$2"'
)


@dataclass(frozen=True, slots=True)
class Launchd:
    name: str

    @property
    def file(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{self.name}.plist"

    @property
    def installed_files(self) -> list[Path]:
        return [self.file]

    def render(self, spec: ServiceSpec) -> str:
        argv = "/bin/sh", "-c", _CHECK_THEN_RUN, "crewline", spec.python, str(spec.config)
        job = {
            "Label": self.name,
            "ProgramArguments": argv,
            "EnvironmentVariables": {"PATH": spec.search_path},
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "AbandonProcessGroup": True,
            "ThrottleInterval": RESTART_PAUSE,
            "ExitTimeOut": STOP_DEADLINE,
            "StandardErrorPath": str(Path.home() / "Library/Logs" / f"{self.name}.log"),
        }
        return plistlib.dumps(job).decode()

    def to_enable(self) -> list[str]:
        return [f"launchctl bootstrap gui/{os.getuid()} ~/Library/LaunchAgents/{self.file.name}"]

    def to_disable(self) -> list[str]:
        return [f"launchctl bootout gui/{os.getuid()}/{self.name}"]
