import pytest

from apx.notices.channels.telegram import TelegramTransport
from tests.support.shop import Shop
from tests.support.telegram_bot import TelegramBot


@pytest.fixture
def bot(monkeypatch):
    monkeypatch.setattr(TelegramTransport, "pace", 0)
    with TelegramBot() as bot:
        yield bot


@pytest.fixture
def shop(apx, project, bot, model):
    return Shop(apx, project, bot, model)
