import asyncio

import pytest

from bot.base import retries
from bot.link import bus, frames
from bot.testing import parts
from bot.testing.gateway import eventually
from bot.testing.servers import Cable, Nats, free_port


@pytest.fixture
async def cable(tmp_path):
    settings = tmp_path / "nats.conf"
    port = free_port()
    settings.write_text(f'listen: "127.0.0.1:{port}"\njetstream {{ store_dir: "{tmp_path}" }}\n')
    (server := Nats(parts.nats_server(), settings)).start()
    try:
        async with asyncio.timeout(30):
            connecting = retries.retry_connection(OSError, "Reaching NATS")
            _, probe = await connecting(asyncio.open_connection, "127.0.0.1", port)
        probe.close()
        async with Cable(port) as cable:
            yield cable
    finally:
        server.crash()


async def test_a_report_stops_waiting_for_its_receipt_when_the_connection_ends(cable):
    async with bus.connect(
        bus.Address(f"nats://127.0.0.1:{cable.port}", bus.new_credential())
    ) as connection:
        cable.cut()
        traffic = connection._client.stats
        sent = traffic["out_msgs"]
        sending = asyncio.create_task(connection.send("reports", frames.Stopped("line")))
        await eventually(lambda: traffic["out_msgs"] > sent)
    with pytest.raises(ConnectionError, match="the connection has ended"):
        await sending
