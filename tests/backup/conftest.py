from tests.support.remote import remote

__all__ = ["remote"]
