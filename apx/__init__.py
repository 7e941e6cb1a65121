"""Runs an AI agent's recurring work from files kept in git, and speaks only when there is something to say."""

__version__ = "0.2.0"
