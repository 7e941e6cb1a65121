"""Parsers of outside data. They run in a process of their own: call them through `client.parse`."""
