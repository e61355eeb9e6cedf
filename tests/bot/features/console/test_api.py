import base64
import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench.history import grow_to
from bot.features.console.exports import spreadsheet
from bot.testing import eventually
from bot.testing.model import Say, Use

pytestmark = pytest.mark.platforms("slack")

SECRET = "made-up-secret-0123456789"


async def only_session(console):
    [session] = (await console.get("sessions"))["sessions"]
    return f"sessions/{session['id']}"


async def test_actions_meet_the_chats_gate_and_are_audited(chat, console, asking):
    chat.settings["workspaces"]["work"]["self_approval"] = False
    await console.sign_in()
    card = await (await chat.owner.say("echo mine")).until("Waiting for approval")
    [turn] = (await console.get(await only_session(console)))["line"]
    allow, said = f"allow:{turn['approvals'][0]['id']}", len(chat.stage.shown)
    status, answer = await console.press(allow)
    assert (status, "someone else" in answer["error"].lower()) == (409, True), answer
    console.key = None
    assert (await console.press(allow))[0] == 200
    assert "Allowed by web:you" in await card.until_done()
    assert len(chat.stage.shown) == said, "a refusal goes to the page, not to the chat"
    entries = (await console.get("audit"))["entries"][:3]
    assert [(entry["actor"], entry["action"]) for entry in entries] == [
        ("web:you", "console"),
        ("web:you", "approval allowed"),
        (chat.owner.id, "console refused"),
    ]


async def test_an_owner_sees_and_touches_only_their_own_bot(chat, console, sql):
    message = {"id": "m", "text": "echo theirs; sleep 600"}
    await console.call("POST", "/api/chats/c/messages", json=message)
    [turn] = await console.until("overview", lambda o: o["counts"]["running"] and o["turns"])
    session = f"sessions/{turn['session']}"
    await console.press("mute:all")
    assert (await console.get("usage"))["total"]["turns"] == 1
    await console.sign_in()
    assert (await console.get("sessions"))["sessions"] == []
    assert (await console.get("overview"))["turns"] == []
    assert (await console.get("usage"))["total"]["turns"] == 0
    assert {entry["bot"] for entry in await console.get("audit.json")} == {"team"}
    assert {event["bot"] for event in (await console.get("events", state="all"))["events"]} == {
        "team"
    }
    for path in (session, f"{session}/diff", f"{session}/turns/{turn['id']}/steps"):
        assert (await console.call("GET", f"/api/{path}"))[0] == 404
    for action in (f"stop:{turn['id']}", f"close:{turn['session']}"):
        assert (await console.press(action))[0] == 404
    assert (await console.press("revoke:someone", bot="web"))[0] == 404
    assert sql("SELECT state, stopped_by FROM turns") == [("running", None)]


async def test_a_diff_shows_no_secret(chat, console, git):
    token = f"ghp_{'a1B2' * 9}"
    git(chat.workspace, "init")
    git(chat.workspace, "commit", "--allow-empty", "-m", "First")
    await chat.owner.ask("true")
    (chat.workspace / token).write_text(f"key = {token}\n")
    diff = await console.get(f"{await only_session(console)}/diff")
    assert "+key = [secret]" in diff["patch"]
    assert token not in str(diff)


async def test_lists_are_paged_by_key_and_a_search_reaches_far_back(chat, console, sql):
    await chat.owner.ask("echo first")
    grow_to(chat.gateway.state_dir / "crewline.db", 5000)
    sql("UPDATE turns SET prompt = 'find 100% 针' WHERE id = 'old1'")

    async def everything(path, name, **params):
        found, before = [], ""
        while before is not None:
            page = await console.get(path, before=before, **params)
            assert len(page[name]) <= 50
            found, before = found + page[name], page["next"]
        return found

    sessions = [found["id"] for found in await everything("sessions", "sessions")]
    assert len(sessions) == len(set(sessions)) == 251
    assert [found["id"] for found in await everything("sessions", "sessions", q="0% 针")] == [
        "old2"
    ]
    assert await everything("sessions", "sessions", q="f_rst") == []
    [session] = await everything("sessions", "sessions", state="open")
    seqs = [turn["seq"] for turn in await everything(f"sessions/{session['id']}", "turns")]
    assert (len(seqs), seqs) == (51, sorted(set(seqs), reverse=True))
    sql("UPDATE inbox SET outcome = 'ignored: no mention' WHERE seq IN (2, 3002)")
    assert [event["seq"] for event in await everything("events", "events")] == [3002, 2]
    usage = await console.get("usage", days=2)
    assert usage["total"]["turns"] == sum(day["turns"] for day in usage["days"]) == 5001


async def test_bad_requests_are_told_what_is_wrong(console):
    keys = ["x", "é", *(base64.b64encode(key).decode() for key in (b"[1]", b'["a","b"]', b"{}"))]
    for path, params in (
        *(("sessions", {"before": key}) for key in keys),
        ("audit", {"before": base64.b64encode(b"[%d]" % 2**63).decode()}),
        ("audit", {"q": "x" * 201}),
        ("undelivered", {"state": "sent"}),
        *(("usage", {"days": days}) for days in ("0", "367", "-1", "1e2", "9" * 5000)),
    ):
        status, answer = await console.call("GET", f"/api/{path}", params=params)
        assert (status, next(iter(params)) in answer["error"]) == (400, True), (path, params)
    for action in ("", "suspend:", "schedule:run", "answer:a:x", "access:a:owner", "stop:\0"):
        assert (await console.press(action))[0] == 400, action
    assert (await console.press("stop:nothing"))[0] == 404


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_reply_that_was_given_up_is_sent_once_by_retry(chat, console):
    await console.start()
    chat.simulator.fail("post", *["refuse"] * 10)
    chat.simulator.fail("upload", "refuse")
    await chat.owner.send("/console")
    [reply] = await console.until("undelivered", lambda page: page["replies"])
    assert "#signin=…" in reply["text"], "nobody else can use the link"
    chat.simulator.mend()
    for status in (200, 409):
        assert (await console.press(f"resend:{reply['key']}"))[0] == status
    await chat.sees("Open the console")
    await console.until("undelivered?state=pending", lambda page: not page["replies"])
    assert (await console.get("undelivered"))["replies"] == []
    assert len(chat.having("Open the console")) == 1


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_file_that_was_set_aside_is_sent_by_retry(chat, console):
    await console.start()
    chat.simulator.fail("upload", "too_large")
    await chat.owner.ask("head -c 210000 /dev/zero | tr '\\0' x")
    notice = await chat.sees("The file answer.md could not be delivered")
    [file] = await console.until("undelivered", lambda page: page["replies"])
    assert (await console.press(f"resend:{file['key']}"))[0] == 200
    assert len(await chat.file("answer.md")) == 210000
    await notice.until("has now been sent")


async def test_steps_outlive_the_host_and_no_part_of_a_secret_shows(
    chat, console, claude, model, workspace
):
    claude["permissions"] = "auto"
    chat.gateway.environ["DEPLOY_TOKEN"] = SECRET
    chat.settings["web"]["public_url"] = "https://crew.example.com"
    (workspace / "long").write_text(f"{'a' * 7990}{SECRET}{'b' * 999}{SECRET}{'c' * 7990}")
    steps = [Use("Bash", {"command": line}) for line in ("cat long", "tail -f long")]
    model.script("cue-long", *steps)
    await chat.owner.say(f"cue-long {SECRET}")
    path = await only_session(console)
    await console.until(path, lambda page: len(page["turns"][0]["steps"]) == 2)
    subprocess.run(["/bin/kill", "-9", str(chat.gateway.host_pid)], check=True)
    await chat.sees("Interrupted")
    page = await console.get(path)
    [turn] = page["turns"]
    assert [step["state"] for step in turn["steps"]] == ["running", "done"]
    step = await console.get(f"{path}/turns/{turn['id']}/steps/1")
    assert step["output"] == f"{'a' * 7990}\n…\n{'c' * 7990}"
    assert SECRET not in json.dumps(page)

    model.script("cue-short", Say("Short."))
    assert "transcript" not in await chat.owner.ask("cue-short")
    model.script("cue-essay", Say("word " * 700))
    assert f"https://crew.example.com/console/#/{path}" in await chat.owner.ask("cue-essay")


async def test_the_exports(chat, console):
    chat.settings["agents"] = {"=助手": chat.settings["agents"]["sh"]}
    chat.gateway.environ["DEPLOY_TOKEN"] = SECRET
    await chat.member.ask("true")
    await chat.owner.say(f"/rename 你好 {SECRET}")
    await chat.owner.say("/whoami")
    data = await console.get("usage.csv")
    assert data.startswith(b"\xef\xbb\xbf")
    [row] = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
    assert (row["agent"], row["person"], row["turns"]) == ("'=助手", chat.member.id, "1")

    entries = await console.get("audit.json")
    assert [entry["detail"] for entry in entries] == ["/rename 你好 [secret]", "/whoami"]
    await chat.gateway.stop()
    argv = [sys.executable, "-m", "bot", "audit", "--config", chat.gateway.config, "--after"]
    for after in range(3):
        printed = subprocess.check_output([*argv, str(after)], env=chat.gateway.environ)
        assert json.loads(printed) == entries[after:]


@pytest.mark.parametrize(
    "cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "a;=1", 'a;"=1', "a\n=1"]
)
def test_no_cell_reads_as_a_formula_whatever_the_separator(cell):
    text = spreadsheet([["x", cell, 3]]).decode("utf-8-sig")
    for separator in ",;\t":
        cells = [
            cell
            for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator)
            for cell in row
        ]
        assert not any(cell.strip().startswith(tuple("=+-@＝")) for cell in cells), separator


async def test_a_transcript_tells_of_a_policy_only_where_it_objected(chat, console):
    chat.add_plugin(Path(__file__).parents[4] / "examples/guard.py")
    chat.use_puppet()
    chat.settings["agents"]["puppet"]["permissions"] = "auto"
    await chat.owner.ask("run ls")
    await chat.owner.ask("run git push --force")
    denied, passed = (await console.get(await only_session(console)))["turns"]
    assert passed["approvals"] == []
    [verdict] = denied["approvals"]
    assert (verdict["verdict"], verdict["decided_by"]["id"]) == ("denied", "plugin:guard")
    assert verdict["reason"]


async def test_the_audit_log_names_people_and_is_searched_by_name(chat, console, stored, sql):
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    await chat.stranger.say("/status")
    await eventually(lambda: stored("1 FROM person_names WHERE name = 'stranger'"))
    sql("UPDATE person_names SET name = 'Dana' WHERE name = 'stranger'")
    await chat.restart()
    [found] = (await console.get("audit", q="dana"))["entries"]
    assert found["person"] == {"id": chat.stranger.id, "name": "Dana"}
    assert "Dana guest" in [entry["detail"] for entry in (await console.get("audit"))["entries"]]
