from tests.support.agents import agent, model

__all__ = ["agent", "model"]
