"""A real Gitea as a throw-away process on loopback, with SQLite and no network."""

import contextlib
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from bot.testing.parts import missing
from bot.testing.servers import PATIENCE, free_port

PROGRAM = Path(__file__).parents[2] / ".tools/gitea/bin/gitea"
ADMIN = "operator"

SETTINGS = """
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[oauth2]
ENABLED = false
JWT_SIGNING_ALGORITHM = HS256
[api]
MAX_RESPONSE_ITEMS = {page_size}
[queue]
TYPE = channel
; The queue in memory can take an item for still queued, and then never tests that merge again.
[queue.pr_patch_checker]
TYPE = level
[indexer]
ISSUE_INDEXER_TYPE = db
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""
PAGE_SIZE = 5
"""The most that a list returns at once. It is 50 by default, and administrators change it."""


class GiteaServer:
    def __init__(self):
        if not PROGRAM.exists():
            missing("Gitea", "install micromamba and run `make tools`")
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.password = secrets.token_hex(12)
        """That of every account."""
        self.tokens = {}
        # It refuses to run as root, and another user cannot reach into a test's folder.
        self._as = {} if os.getuid() else {"user": pwd.getpwnam("nobody").pw_uid}

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory("-gitea")))
            self._install()
            self._process = self._spawn("web")
            stack.callback(self._end)
            self._wait_until_listening()
            account = "--username", ADMIN, "--password", self.password, "--email", "op@example.com"
            creation = self._spawn("admin", "user", "create", "--admin", *account)
            assert not creation.wait(), self._log.read_text()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._cleanup.close()

    @property
    def _log(self):
        return self._folder / "output"

    def _install(self):
        shutil.copy(PROGRAM, self._folder)
        settings = self._folder / "app.ini"
        settings.write_text(
            SETTINGS.format(folder=self._folder, port=self._port, page_size=PAGE_SIZE)
        )
        for path in (self._folder, settings):
            os.chown(path, self._as.get("user", -1), -1)

    def _spawn(self, *arguments):
        with self._log.open("ab") as log:
            return subprocess.Popen(
                (self._folder / "gitea", "--config", self._folder / "app.ini", *arguments),
                cwd=self._folder,
                env={"PATH": os.defpath, "HOME": str(self._folder), "USER": "gitea"},
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._as,
            )

    def _wait_until_listening(self):
        deadline = time.monotonic() + PATIENCE
        while True:
            with contextlib.suppress(ConnectionError):
                return socket.create_connection(("127.0.0.1", self._port)).close()
            assert self._process.poll() is None, self._log.read_text()
            assert time.monotonic() < deadline, self._log.read_text()
            time.sleep(0.05)

    def _end(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
