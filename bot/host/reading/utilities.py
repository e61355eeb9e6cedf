"""The ordinary programs that read files, each with the only options that it may be given.

Each function returns the command to run at the top of the workspace, and blocks.
"""

import getopt
import re
from collections.abc import Sequence
from pathlib import Path

from bot.host.reading.places import Place, Unsupported, left_out

Options = list[tuple[str, str]]

# As for getopt: a letter that takes a value has a colon after it.
_READERS = {
    "cat": "bns",
    "cut": "c:d:f:s",
    "head": "c:n:q",
    "ls": "1AFRSadhlprt",
    "nl": "b:s:v:w:",
    "sort": "Vbfhk:nrt:u",
    "tail": "c:n:q",
    "wc": "clmw",
}
_SEARCHING = "A:B:C:FHIce:hilm:novw"
_LONG = {
    "after-context=": "-A",
    "before-context=": "-B",
    "context=": "-C",
    "max-count=": "-m",
    "count": "-c",
    "files-with-matches": "-l",
    "fixed-strings": "-F",
    "ignore-case": "-i",
    "invert-match": "-v",
    "line-number": "-n",
    "only-matching": "-o",
    "word-regexp": "-w",
    "regexp=": "-e",
    "glob=": "-g",
    "include=": "-g",
    "smart-case": "-S",
    "recursive": "-r",
    "color=": "",
    "hidden": "",
    "no-ignore": "-u",
    "no-heading": "",
    "exclude=": "--exclude",
    "exclude-dir=": "--exclude",
    "files": "--files",
    "type=": "-t",
    "type-not=": "-T",
    "extended-regexp": "-E",
    "with-filename": "-H",
    "no-filename": "-h",
    "no-messages": "",
}
_TYPES = {
    "c": "c,h",
    "cpp": "cpp,cc,cxx,hpp,hh,h",
    "csharp": "cs",
    "js": "js,jsx,mjs,cjs,vue",
    "kotlin": "kt,kts",
    "markdown": "md",
    "py": "py,pyi",
    "python": "py,pyi",
    "ruby": "rb",
    "rust": "rs",
    "sh": "sh,bash,zsh",
    "ts": "ts,tsx,mts,cts",
    "yaml": "yaml,yml",
}
"""The endings of ripgrep's types of file. Any other type is taken for an ending."""
_SYNTAXES = {"-E", "-F", "-P"}
_ADDRESS = r"(\d+|\$|/[^/\\\[\n]+/)"
_PRINTS = re.compile(rf"( *{_ADDRESS}(,({_ADDRESS}|\+\d+))?p *(;|\Z))+")
_FIND_VALUED = {"-name", "-iname", "-path", "-ipath", "-type", "-maxdepth", "-mindepth", "-size"}
_FIND_VALUED |= {"-mtime", "-mmin"}
_FIND_PLAIN = {"(", ")", "!", "-not", "-o", "-or", "-a", "-and", "-prune", "-print", "-empty"}

NAMES = sorted((*_READERS, "echo", "find", "grep", "printf", "pwd", "rg", "sed -n", "tr", "uniq"))


def build(words: Sequence[str], place: Place, *, is_fed: bool) -> list[str]:
    """`is_fed` says that the command reads another one's output."""
    program, *given = words
    match program:
        case "echo" | "tr" | "true":
            return [program, *given]
        case "printf" if not re.search("%(?!s)", "".join(given[:2])):
            return [program, "--", *(given[1:] if given[:1] == ["--"] else given)]
        case "pwd":
            return ["echo", str(place.scope.site.folder / place.folder)]
        case "grep" | "rg":
            return _search(program, given, place, is_fed=is_fed)
        case "find":
            return _find(given, place)
        case "sed":
            return _sed(given, place)
        case "uniq":  # It would write to a second file.
            options, operands = _parse(program, given, "cdiu")
            return [program, *_spelled(options), "--", *place.files(operands)[:1]]
    if program not in _READERS:
        raise Unsupported(f"{program} is not among the commands that only read.")
    if program in ("head", "tail") and given and re.fullmatch(r"-\d+", given[0]):
        given[0] = f"-n{given[0][1:]}"
    options, operands = _parse(program, given, _READERS[program])
    files = place.files(operands or (["."] if program == "ls" else []))
    return [program, *_spelled(options), "--", *files]


def _parse(
    program: str, given: list[str], letters: str, names: Sequence[str] = ()
) -> tuple[Options, list[str]]:
    try:
        options, operands = getopt.gnu_getopt(given, letters, list(names))
    except getopt.GetoptError as error:
        known = " ".join(f"-{letter}" for letter in letters.replace(":", ""))
        raise Unsupported(f"{program}: {error}. It may be given {known}.") from None
    for name, value in options:
        # With no value, an option would take the next word for one.
        if not value and (f"{name[1:]}:" in letters or f"{name[2:]}=" in names):
            raise Unsupported(f"{program}: {name} needs a value.")
    return options, operands


def _spelled(options: Options) -> list[str]:
    return [name + value for name, value in options]


def _sed(given: list[str], place: Place) -> list[str]:
    match given:
        case ["-n", script, *files] if _PRINTS.fullmatch(script):
            return ["sed", "-n", "-e", script, "--", *place.files(files)]
    raise Unsupported("sed may only print lines, as in sed -n '10,20p' FILE.")


def _find(given: list[str], place: Place) -> list[str]:
    starts = next((n for n, w in enumerate(given) if w[:1] == "-" or w in _FIND_PLAIN), len(given))
    tests = iter(given[starts:])
    for word in tests:
        if word in _FIND_VALUED:
            next(tests, None)
        elif word not in _FIND_PLAIN:
            raise Unsupported(f"find may not be given {word}.")
    names = place.files(given[:starts] or ["."])
    folders = (name if name[0] == "/" else f"./{name}".removesuffix("/.") for name in names)
    return ["find", *folders, *given[starts:]]


def _search(program: str, given: list[str], place: Place, *, is_fed: bool) -> list[str]:
    """Folders are searched by git, which can leave files out, and is there where rg is not."""
    is_rg = program == "rg"
    parsed, operands = _parse(
        program, given, _SEARCHING + ("NPST:g:st:u" if is_rg else "ELPRrs"), [*_LONG]
    )
    options = [(_long(name), value) for name, value in parsed]
    names = {name for name, _ in options}
    if "--files" in names:
        options += ("-L", ""), ("-E", ""), ("-e", "a^")  # No line matches that.
    elif "-e" not in names:
        options.append(("-e", (operands.pop(0) if operands else "") or "^"))
    if "-S" in names and all(value == value.lower() for name, value in options if name == "-e"):
        options.append(("-i", ""))
    ours = "", "-N", "-R", "-S", "-T", "-g", "-r", "-s", "-t", "-u", "--exclude", "--files"
    passed = _spelled([option for option in options if option[0] not in ours])
    files, top = place.files(operands), place.scope.site.folder
    has_syntax = not is_rg or names & {*_SYNTAXES, "--files"}
    if (is_fed and not files) or not (is_rg or names & {"-r", "-R"}):
        return ["grep", *([] if has_syntax else ["-E"]), *passed, "--", *files]
    files = files or place.files(["."])
    folders = [name for name in files if (top / name).is_dir()]
    if any(name[0] == "/" for name in files):  # A skill's, which git does not reach.
        if folders:
            raise Unsupported("Name the files of a skill that you want to search. find lists them.")
        return ["grep", *([] if has_syntax else ["-E"]), *passed, "--", *files]
    ignoring = ["--exclude-standard"] if is_rg and folders and "-u" not in names else []
    passed = [*ignoring, *([] if has_syntax else ["-P"]), *passed]
    return ["git", "grep", "--no-index", *passed, "--", *_pathspecs(options, files, folders, place)]


def _long(name: str) -> str:
    return _LONG.get(name[2:], _LONG.get(f"{name[2:]}=", name))


def _pathspecs(options: Options, files: list[str], folders: list[str], place: Place) -> list[str]:
    scope, top = place.scope, place.scope.site.folder
    globs = [value for name, value in options if name == "-g"]
    globs += (f"!{value}" for name, value in options if name == "--exclude")
    for name, kind in options:
        if name in ("-t", "-T"):
            globs.append(f"{'!' * (name == '-T')}*.{{{_TYPES.get(kind, kind)}}}")
    wanted = [form for glob in globs if glob[:1] != "!" for form in _alternatives(glob)]
    unwanted = [form for glob in globs if glob[:1] == "!" for form in _alternatives(glob[1:])]
    found = [f":(literal){name}" for name in files if not (wanted and name in folders)]
    found += (f":(glob){Path(folder, '**', glob)}" for folder in folders for glob in wanted)
    found += (f":(exclude,glob)**/{glob}{end}" for glob in unwanted for end in ("", "/**"))
    hidden = (scope.unreadable(top / folder) for folder in folders if scope.is_limited)
    return found + left_out([str(path.relative_to(top)) for paths in hidden for path in paths])


def _alternatives(glob: str) -> list[str]:
    """A glob as git can take it: `*.{c,h}` becomes two."""
    found = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", glob)
    forms = [found[1] + each + found[3] for each in found[2].split(",")] if found else [glob]
    if any(".." in form.split("/") for form in forms):
        raise Unsupported(f"{glob} leads out of the folder.")
    return [form.strip("/") for form in forms]
