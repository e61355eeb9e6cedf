"""Stands in for `gh` in a sandbox, and hands its arguments to the host.

It runs as a script, with nothing but the standard library. Its first argument is a file that
holds the host's address and the session's token.
"""

import json
import os
import shutil
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit


def with_bodies(words: list[str]) -> list[str]:
    """Replace `--body-file` with its text, as the host must open no path that an agent names."""
    rest, found = iter(words), []
    for word in rest:
        option, is_joined, name = word.partition("=")
        if option in ("--body-file", "-F"):
            name = name if is_joined else next(rest, "-")
            data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
            found.append(f"--body={data.decode(errors='replace')}")
        else:
            found.append(word)
    return found


def real_gh(ours: Path) -> str | None:
    """The real program, if the operator has given the sandbox a login for it."""
    has_login = os.environ.get("GH_TOKEN") or (Path.home() / ".config/gh/hosts.yml").exists()
    others = os.pathsep.join(
        folder for folder in os.get_exec_path() if ours not in Path(folder).parents
    )
    return shutil.which("gh", path=others) if has_login else None


def main(access: Path, words: list[str]) -> int:
    if program := real_gh(access.parent):
        os.execv(program, [program, *words])
    address, token = access.read_text().split()
    url, sent = urlsplit(address), with_bodies(words) if words[:1] == ["pr"] else words
    connection = HTTPConnection(url.netloc)
    connection.request("POST", url.path, json.dumps(sent), {"Authorization": f"Bearer {token}"})
    answer = json.load(connection.getresponse())
    sys.stdout.buffer.write(answer["text"].encode(errors="replace"))
    sys.stderr.buffer.write(answer["errors"].encode(errors="replace"))
    return int(answer["status"])


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
    except (OSError, ValueError) as error:
        sys.exit(f"gh: {error}")
