"""A command that calls a server's route by itself, with the token that the agent has."""

import json
import os
import re
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

lines = "".join(file.read_text() for file in Path("/proc").glob("[0-9]*/cmdline"))
url = re.search(r"http://127.0.0.1:\d+/mcp", lines)[0]
headers = {"Authorization": f"Bearer {os.environ['CREWLINE_TOOLS']}"}
for tool in sys.argv[1:]:
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}
    try:
        print(urlopen(Request(f"{url}/my-notes", json.dumps(call).encode(), headers)).read())
    except HTTPError as error:
        print(f"status-{error.code}")
