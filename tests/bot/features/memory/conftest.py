import json
import re

import pytest


@pytest.fixture
def given(chat, stored):
    """Makes the agent one that repeats its prompt. Returns the facts that a new session gets."""
    chat.use_puppet()

    async def ask(actor, *, is_new=True):
        mention = actor.chat != chat.actor(actor.id).chat
        if is_new and not mention:
            await actor.say("/new")
        await actor.ask("hello", mention=mention)
        [(result,)] = stored("result FROM turns ORDER BY seq DESC LIMIT 1")
        lines = re.findall(r'^\{"fact".*', json.loads(result)["text"], re.MULTILINE)
        return [json.loads(line)["text"] for line in lines]

    return ask
