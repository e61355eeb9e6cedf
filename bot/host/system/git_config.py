"""Writes git's configuration files."""


def section(name: str, subsection: str | None = None, /, **values: str) -> str:
    heading = name if subsection is None else f"{name} {quoted(subsection)}"
    return f"[{heading}]\n" + "".join(f"\t{key} = {quoted(it)}\n" for key, it in values.items())


def quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
