"""Writes git's configuration files."""


def section(heading: str, /, **values: str) -> str:
    return f"[{heading}]\n" + "".join(f"\t{key} = {quoted(it)}\n" for key, it in values.items())


def quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
