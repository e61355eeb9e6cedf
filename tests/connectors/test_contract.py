import pytest

from bot.testing import ChatContract, ConnectorContract
from bot.testing.telegram import TelegramSimulator

pytestmark = pytest.mark.every_platform


@pytest.mark.platforms("slack", "lark")
class TestPlatforms(ConnectorContract):
    pass


class TestTelegram(ConnectorContract):
    """In the way that a connector of another package is tested."""

    @pytest.fixture
    def chat_stage(self):
        return TelegramSimulator()


@pytest.mark.platforms("web")
class TestWeb(ChatContract):
    pass
