"""Takes the formatting off a command. One that was copied from a manual arrives as code."""

import re

_COMMAND = re.compile(r"([/!／！]\w[\w:.-]*)(?:(\s+)(.*))?", re.DOTALL)
_FENCED = re.compile(r"(`{3,})(?:[\w+-]*\n)?(.*)\1", re.DOTALL)
_ONLY_ITEM = re.compile(r"(?:[-•◦]|\d+\.)\s+(.*)")
_STYLED = re.compile(r"(`|\*\*|\*|_|~~|~)(.+?)\1(\s.*)?", re.DOTALL)
_MAX_LAYERS = 8


def uncover_command(text: str) -> str:
    """Return the text bare if it is a command, and otherwise unchanged."""
    bare = text
    for _ in range(_MAX_LAYERS):
        if command := _COMMAND.fullmatch(bare):
            name, space, arguments = command.groups("")
            return name + space + _without_style(arguments)
        if bare == (bare := _peel(bare).strip()):
            break
    return text


def _peel(text: str) -> str:
    """Take off the outermost formatting. A block with words after it is a quotation, and stays."""
    if fenced := _FENCED.fullmatch(text):
        code = fenced[2].strip()
        return text if "```" in code or (code.startswith("/") and "\n" in code) else code
    lines = text.splitlines()
    if all(line.startswith(">") for line in lines):
        return "\n".join(line[1:].removeprefix(" ") for line in lines)
    if item := _ONLY_ITEM.fullmatch(text):
        return item[1]
    if styled := _STYLED.fullmatch(text):
        mark, words, rest = styled.groups("")
        # A sentence that begins with `/health` is about a path.
        is_path = mark == "`" and words.startswith("/") and len(rest.split()) > 1
        return text if is_path else words + rest
    return text


def _without_style(arguments: str) -> str:
    """Unwrap arguments that are styled as a whole. A style within a sentence means something."""
    for _ in range(_MAX_LAYERS):
        styled = _STYLED.fullmatch(arguments)
        # Underscores may belong to a name, as in `__init__`.
        if not styled or styled[3] or styled[1] in styled[2] or arguments.startswith("__"):
            break
        arguments = styled[2]
    return arguments
