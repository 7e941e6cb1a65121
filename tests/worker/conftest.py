from tests.support.agents import agent

__all__ = ["agent"]
