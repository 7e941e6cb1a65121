import pytest

from tests.support.shop import Shop
from tests.support.telegram_bot import TelegramBot


@pytest.fixture
def bot(unpaced):
    with TelegramBot() as bot:
        yield bot


@pytest.fixture
def shop(apx, project, bot, model):
    return Shop(apx, project, bot, model)
