"""Faults that do not pass, on an app of their own, and a bystander who must not notice them."""

import asyncio
from random import Random

from bench.chaos.history import BAD_ITEMS, FLOOD, Part
from bench.chaos.traffic import Traffic

HALF_AN_EMOJI = "\ud83d"
WAVE = 10
BYSTANDING = 45.0
"""Seconds. That is long enough for the bot to give up on an item that always fails."""


class LastingFaults:
    def __init__(self, traffic: Traffic, seed: int) -> None:
        self._traffic = traffic
        self._stage = traffic.stage
        self._random = Random(f"{seed} {traffic.name} lasting")
        self._stage.lasting_faults |= {"always413": "too_large", "always500": "server_error"}
        self._unlucky = traffic.add("bad items", is_direct=False)
        self._garbled = traffic.add("half an emoji", is_direct=False, suffix=HALF_AN_EMOJI)
        self._cut_off = traffic.add("failing chat")
        self._uploader = traffic.add("download")
        self._flooder = traffic.add("flood")
        self._bystander = traffic.add("bystander")

    async def besiege(self) -> None:
        """Begin them all at once, and have the bystander write meanwhile."""
        await asyncio.gather(
            *map(self._send_bad_item, BAD_ITEMS),
            self._send_half_an_emoji(),
            self._fail_chat(),
            self._hang_download(),
            self._flood(),
            self._stand_by(),
        )

    async def join_storm(self) -> None:
        await asyncio.sleep(self._random.uniform(0, 20))
        await self._send_bad_item(self._random.choice(BAD_ITEMS))
        await self._send_half_an_emoji()
        await self._fail_chat()

    def relent(self) -> None:
        """The failing chat works again. A bad item never will."""
        self._stage.lasting_faults.pop(self._cut_off.chat, None)

    async def _send_bad_item(self, item: Part) -> None:
        """In a thread of its own, with a sound request behind it."""
        thread = await self._traffic.say(self._unlucky, "chatter", "Something else.")
        await self._traffic.request(self._unlucky, item, part=item, thread=thread)
        await self._traffic.request(self._unlucky, "quick", thread=thread)

    async def _send_half_an_emoji(self) -> None:
        thread = await self._traffic.say(self._garbled, "chatter", f"Look {HALF_AN_EMOJI}")
        await self._traffic.request(self._garbled, "quick", part="half an emoji", thread=thread)

    async def _fail_chat(self) -> None:
        self._stage.lasting_faults[self._cut_off.chat] = "server_error"
        for script in ("quick", "slow"):
            await self._traffic.request(self._cut_off, script, part="failing chat")

    async def _hang_download(self) -> None:
        for _ in range(FLOOD):  # More than the bot can try before the platform is mended.
            self._stage.fail("download", "hang")
        files = [("notes.txt", b"Never seen.")]
        await self._traffic.request(self._uploader, "quick", part="hanging download", files=files)

    async def _flood(self) -> None:
        """It comes in waves, so that it overflows the queue before the slow ones are done."""
        for wave in range(FLOOD // WAVE):
            script = "slow" if wave < 2 else "quick"
            asks = (self._traffic.request(self._flooder, script, part="flood") for _ in range(WAVE))
            await asyncio.gather(*asks)

    async def _stand_by(self) -> None:
        """A slow request needs an edit, and so competes for the rate that all chats share."""
        loop = asyncio.get_running_loop()
        end = loop.time() + BYSTANDING
        while loop.time() < end:
            await asyncio.sleep(self._random.uniform(2, 5))
            script = self._random.choice(("quick", "slow"))
            job = await self._traffic.request(self._bystander, script, part="bystander")
            await self._traffic.until_answered(job)
