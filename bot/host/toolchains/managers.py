"""Version managers, whose shims need more of their folder than the code beside a program."""

from dataclasses import dataclass
from pathlib import Path

from bot.host.toolchains.covers import cover_installation
from bot.host.toolchains.survey import Survey


@dataclass(frozen=True, slots=True)
class Manager:
    variable: str
    """The variable that names its folder."""
    usual: str
    """That folder's usual place. One of the same name on the PATH is taken for it too."""
    shown: str
    """Patterns of what is shown of the folder. The session can write to the rest of its place."""
    prefixes: str = ""
    """Patterns of the installations in those."""
    program: str = ""
    """A program that uses the folder, although the PATH does not lead into it."""


_LIKE_RBENV = "bin libexec shims plugins versions version *.d src completions"
MANAGERS = (
    Manager("NVM_DIR", ".nvm", "versions alias nvm.sh nvm-exec bash_completion", "versions/*/*"),
    Manager("FNM_DIR", ".local/share/fnm", "node-versions aliases", "node-versions/*/*"),
    Manager(
        "VOLTA_HOME",
        ".volta",
        "bin layout.* tools/image tools/user tools/shared",
        "tools/image/*/*",
    ),
    Manager("PNPM_HOME", ".local/share/pnpm", "global nodejs .tools store/*/links", "nodejs/*"),
    Manager("BUN_INSTALL", ".bun", "bin install/global/node_modules"),
    Manager("PYENV_ROOT", ".pyenv", _LIKE_RBENV, "versions/* versions/*/envs/*"),
    Manager("RBENV_ROOT", ".rbenv", _LIKE_RBENV, "versions/*"),
    Manager("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "*-*", "*-*", program="uv"),
    Manager("RUSTUP_HOME", ".rustup", "toolchains settings.toml", program="rustup"),
    Manager(
        "ASDF_DATA_DIR",
        ".asdf",
        "bin lib shims plugins installs asdf.sh version.txt",
        "installs/*/*",
    ),
    Manager("MISE_DATA_DIR", ".local/share/mise", "shims plugins installs", "installs/*/*", "mise"),
    Manager(
        "SDKMAN_DIR",
        ".sdkman",
        "bin src libexec candidates etc/config var/candidates var/platform",
        "candidates/*/*",
    ),
    Manager(
        "HOMEBREW_PREFIX",
        "/home/linuxbrew/.linuxbrew",
        "bin sbin lib include share opt Cellar Homebrew/bin Homebrew/Library etc/*ssl* etc/ca-*",
    ),
)


def show_managers(survey: Survey) -> None:
    ways = [survey.way_to(entry) for entry in survey.search_path]
    folders = dict.fromkeys(it for way in ways for step in way for it in (step, *step.parents))
    for manager in MANAGERS:
        if root := _root(survey, manager, list(folders)):
            survey.variables[manager.variable] = str(root)
            for path in survey.glob(root, manager.shown.split()):
                survey.show(path)
            for prefix in survey.glob(root, manager.prefixes.split()):
                cover_installation(survey, prefix)


def _root(survey: Survey, manager: Manager, on_path: list[Path]) -> Path | None:
    """A manager's folder, if the user's PATH says that they use it."""
    usual = survey.home / manager.usual
    if manager.usual.startswith(".local/share/"):
        usual = survey.place("XDG_DATA_HOME", ".local/share") / manager.usual.split("/", 2)[2]
    named = survey.place(manager.variable, usual)
    if way := survey.way_to(named):
        programs = (entry / manager.program for entry in survey.search_path if manager.program)
        if way[-1] in on_path or any(map(survey.watch, programs)):
            return named
    name = Path(manager.usual).name.lstrip(".")
    alike = (it for it in on_path if it.name.lstrip(".") == name and not manager.program)
    return next((it for it in alike if not survey.home.is_relative_to(it)), None)
