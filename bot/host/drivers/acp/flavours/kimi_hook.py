"""Kimi's hook: sends the event on its input to the host. Status 2 vetoes a call.

It runs as a script, with nothing but the standard library.
"""

import json
import os
import signal
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

DEADLINE = 585
"""Kimi lets a call run if its hook takes 600 seconds."""


def main() -> None:
    url = urlsplit(os.environ["CREWLINE_HOOK_URL"])
    headers = {"Authorization": f"Bearer {os.environ['CREWLINE_HOOK_TOKEN']}"}
    connection = HTTPConnection(url.netloc)
    connection.request("POST", url.path, sys.stdin.buffer.read(), headers)
    verdict = json.load(connection.getresponse())
    if verdict["allow"] is not True:
        sys.stderr.buffer.write(verdict["reason"].encode(errors="replace"))
        sys.exit(2)


if __name__ == "__main__":
    signal.alarm(DEADLINE)
    main()
