import pytest

from tests.support.models import ModelServer
from tests.support.service import system  # noqa: F401


@pytest.fixture
def model():
    with ModelServer("OK") as model:
        yield model
