"""A scripted agent that speaks Claude Code's protocol, and writes all that it does in a ledger.

`agent.py FOLDER` takes prompts such as `job7 slow`. It is a hard guest on purpose: it outlives
its host, and leaves detached children behind. All of a conversation's processes hold one file
lock, so a lock that is held when it should not be shows an orphan.
"""

import fcntl
import json
import os
import re
import resource
import select
import sys
import time
from collections import deque
from typing import Any, NoReturn

ORPHAN_LIFE = 600
"""Seconds, in case the campaign itself is killed."""

JOB = re.compile(r"\b(job\d+) (quick|slow|tool|ask|hang|(?:post|file)\d{3})\b")
QUOTED = re.compile(r'^\{"from".*', re.MULTILINE)
REMINDER, CARRY_ON, CONTINUE = "This was added meanwhile", "A passing failure", "was interrupted"
PARKED, ALLOWED = "do not start over", re.compile(r"exactly as before:\nBash\ntouch job\d+x(\w+)")


class Interrupted(Exception):
    pass


def linger() -> NoReturn:
    time.sleep(ORPHAN_LIFE)
    os._exit(0)


def send(**event: object) -> None:
    try:
        os.write(1, json.dumps(event).encode() + b"\n")
    except BrokenPipeError:
        linger()


def say(text: str) -> None:
    send(type="stream_event", event={"delta": {"type": "text_delta", "text": text}})


def payload(script: str) -> str:
    """For a script such as `post413`, the word at which the platform fails, amid other text.

    With `file`, there is so much of that text that the word is only in an attached file.
    """
    lines = {"post": 10, "file": 2500}.get(script[:4])
    filler = "\nAll work and no play makes a dull answer.\n" * (lines or 0)
    return f"{filler}always{script[4:]}{filler}" if lines else ""


class Agent:
    def __init__(self, folder: str, conversation: str) -> None:
        self._conversation = conversation
        outside = os.environ.get("CHAOS_PIDS", "").split()  # A sandbox has ids of its own.
        self._pid, self._host = map(int, outside) if outside else (os.getpid(), os.getppid())
        self._path = f"{folder}/ledger"
        self._ledger = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_DSYNC)
        self._prompts: deque[dict[str, Any]] = deque()
        self._verdicts: dict[str, bool] = {}
        self._unread = b""
        lock = os.open(f"{folder}/{conversation}.lock", os.O_WRONLY | os.O_CREAT)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._note("crowded")

    def serve(self) -> NoReturn:
        while True:
            prompt = None
            try:
                while not self._prompts:
                    self._listen(None)
                prompt = self._prompts.popleft()
                send(type="system", subtype="init", session_id=self._conversation)
                self._obey(QUOTED.sub("", prompt["message"]["content"]))
            except Interrupted:
                self._prompts.clear()
                send(type="result", is_error=True, result="interrupted")
            else:
                send(type="result", user_message_uuids=[prompt["uuid"]])

    def _obey(self, text: str) -> None:
        """Whatever is put to it as a plain request it begins, even for the second time."""
        request, *reminders = text.split(REMINDER)
        if "--tools=" in sys.argv:  # Asked aside for a group's title, which is no turn.
            say(JOB.findall(text)[0][0])
        elif CONTINUE in request:
            for job, _ in JOB.findall(request):
                self._note("continue", job)
                say(f"continued {job}\n")
        elif PARKED in request:
            self._resume_parked(request)
        elif CARRY_ON in request:
            last = [entry for entry in self._memory() if entry["what"] == "begin"][-1]
            self._take_up(last["job"], last["script"])
        else:
            for job, script in JOB.findall(request):
                self._work("begin", job, script)
        for job, script in JOB.findall("".join(reminders)):
            self._take_up(job, script)

    def _resume_parked(self, request: str) -> None:
        """Go on as the bot says: make again the call that was allowed, and no other."""
        (job, script), *added = JOB.findall(request)
        self._note("resume", job, script)
        for name in ALLOWED.findall(request):
            self._use_tool(job, must_ask=True, name=name)
        say(f"answered {job}\n")
        self._note("finish", job)
        for job, script in added:
            self._take_up(job, script)

    def _take_up(self, job: str, script: str) -> None:
        done = {entry["what"] for entry in self._memory() if entry["job"] == job}
        if "finish" not in done:
            self._work("resume" if done else "begin", job, "quick" if "act" in done else script)

    def _work(self, how: str, job: str, script: str) -> None:
        self._note(how, job, script)
        if script == "slow":
            for _ in range(int(job[3:]) % 10 + 3):
                say("word ")
                self._listen(0.15)
        elif script == "hang":
            say(f"hanging {job}\n")
            while True:
                self._listen(None)
        elif script in ("tool", "ask"):
            self._use_tool(job, must_ask=script == "ask")
        say(f"answered {job}\n{payload(script)}")
        self._note("finish", job)

    def _use_tool(self, job: str, *, must_ask: bool, name: str = "") -> None:
        name = name or os.urandom(4).hex()
        given = {"command": f"touch {job}x{name}"}
        use = {"type": "tool_use", "id": name, "name": "Bash", "input": given}
        send(type="assistant", message={"id": name, "model": "puppet", "content": [use]})
        if must_ask:
            request = {"subtype": "can_use_tool", "tool_name": "Bash", "input": given}
            send(type="control_request", request_id=name, request=request)
            while name not in self._verdicts:
                self._listen(None)
        if not must_ask or self._verdicts[name]:
            self._note("act", job)
            if not os.fork():
                os.setsid()
                os.closerange(0, 3)
                linger()
            self._listen(0.3)
        send(type="user", message={"content": [{"type": "tool_result", "tool_use_id": name}]})

    def _listen(self, seconds: float | None) -> None:
        if not select.select([0], [], [], seconds)[0]:
            return
        if not (data := os.read(0, 2**16)):
            linger()
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            match json.loads(line):
                case {"type": "user"} as prompt:
                    self._prompts.append(prompt)
                case {"response": {"request_id": name, "response": {"behavior": verdict}}}:
                    self._verdicts[name] = verdict == "allow"
                case {"request": {"subtype": "interrupt"}}:
                    raise Interrupted
                case {"type": "control_request", "request_id": name}:
                    reply = {"subtype": "success", "request_id": name, "response": {}}
                    send(type="control_response", response=reply)

    def _note(self, what: str, job: str = "", script: str = "") -> None:
        who = {"pid": self._pid, "host": self._host, "conversation": self._conversation}
        deed = {"at": time.monotonic(), "what": what, "job": job, "script": script, **who}
        os.write(self._ledger, json.dumps(deed).encode() + b"\n")

    def _memory(self) -> list[dict[str, Any]]:
        with open(self._path) as ledger:  # noqa: PTH123
            return [json.loads(line) for line in ledger if self._conversation in line]


if __name__ == "__main__":
    # The product's disk may be full. The witness's is not.
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.getrlimit(resource.RLIMIT_FSIZE)[1],) * 2)
    resumed = (
        argument.partition("=")[2] for argument in sys.argv if argument.startswith("--resume=")
    )
    Agent(sys.argv[1], next(resumed, os.urandom(8).hex())).serve()
