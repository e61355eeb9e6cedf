"""What we rely on in lark-oapi beyond its public API. Run these when its pin moves."""

import asyncio
import inspect
import subprocess
import sys

import pytest
from pydantic import ValidationError

from bot.testing.lark.frames import CONTROL, DATA, Frame
from connectors.lark import PLATFORM, sdk


async def test_the_private_members_that_the_connection_builds_on():
    ws = await sdk.load("ws.client")
    seen = []

    class Client(ws.Client):
        async def _handle_data_frame(self, frame):
            seen.append(frame.payload)

    client = Client("id", "secret", log_level=ws.LogLevel.WARNING)
    assert (client._app_id, client._app_secret, client._ping_interval) == ("id", "secret", 120)
    assert isinstance(client._cache._cron, asyncio.Task)
    client._cache._cron.cancel()

    await client._handle_message(Frame(DATA, {}, b"event").encode())
    await client._handle_message(Frame(CONTROL, {"type": "pong"}, b'{"PingInterval":5}').encode())
    assert (seen, client._ping_interval) == ([b"event"], 5)
    assert [client._combine("m", 2, 1, b"b"), client._combine("m", 2, 0, b"a")] == [None, b"ab"]
    assert Frame.decode(ws._new_ping_frame(7).SerializeToString()).headers == {"type": "ping"}
    assert not inspect.iscoroutinefunction(client._configure)


SCRIPT = """
import asyncio, sys
import connectors.lark
assert not {"lark_oapi", "aiohttp"} & set(sys.modules)

from connectors.lark import sdk
for name in ("api.im.v1", "api.cardkit.v1", "ws.client"):
    asyncio.run(sdk.load(name))
assert "lark_oapi.api.hire" not in sys.modules

import lark_oapi
assert lark_oapi.Client.builder and lark_oapi.EventDispatcherHandler.builder
assert lark_oapi.ws.Client and lark_oapi.hire.v1 and lark_oapi.im.v1.CreateMessageRequest
"""


@pytest.mark.occasional
def test_we_load_little_and_a_plugin_can_still_load_everything(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], env={"HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


@pytest.mark.parametrize(
    "wrong", [{"app_secret": ""}, {"api_url": "open.feishu.cn"}, {"edit_interval": 0}, {"token": 1}]
)
def test_wrong_settings_name_their_key(wrong):
    with pytest.raises(ValidationError) as failure:
        PLATFORM.settings(**{"app_id": "cli_1", "app_secret": "s", **wrong})
    assert [error["loc"] for error in failure.value.errors()] == [tuple(wrong)]
