from tests.support.service import system  # noqa: F401
