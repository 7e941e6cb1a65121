"""The text of a message, and its formatting."""
