"""A sandboxed agent, and a forge on loopback that demands a made-up token."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bot.testing.parts import require_bubblewrap

TOKEN = "made-up-forge-token"
GH = f"""#!/bin/sh
[ "$GH_TOKEN" = {TOKEN} ] || exit 4
if [ "$2" != list ]; then printf '%s\\n' "$@" >> ~/asked; fi
if [ -e ~/asked ]; then echo https://example.com/pull/1; fi
"""


class GitServer(BaseHTTPRequestHandler):
    def do_GET(self):
        given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if TOKEN.encode() not in given:
            self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic\r\n\r\n")
            return
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.defpath,
            "GIT_PROJECT_ROOT": self.server.root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "test",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def token():
    return TOKEN


@pytest.fixture
def sandboxed(chat):
    require_bubblewrap()
    chat.settings["agents"]["sh"]["sandbox"] = True


@pytest.fixture
def address(tmp_path):
    """Where the repositories in the test's folder are served."""
    with ThreadingHTTPServer(("127.0.0.1", 0), GitServer) as server:
        server.root = str(tmp_path)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def forge(sandboxed, git, origin, workspace, address):
    """The origin, which the workspace reaches with a token in its URL."""
    git(workspace, "remote", "set-url", "origin", address.replace("//", f"//{TOKEN}:@") + "/origin")
    git(workspace, "config", "http.postBuffer", "100m")
    return origin


@pytest.fixture
def gh(chat, tmp_path):
    """Installs a `gh` that demands the token. Returns a function that gives its arguments."""
    (tools := tmp_path / "bin").mkdir()
    (tools / "gh").write_text(GH)
    (tools / "gh").chmod(0o755)
    chat.gateway.environ["GH_TOKEN"] = TOKEN
    chat.gateway.environ["PATH"] = f"{tools}:{chat.gateway.environ['PATH']}"

    def asked():
        file = chat.gateway.home / "asked"
        return file.read_text().splitlines() if file.exists() else []

    return asked
