"""The web panel: pages and webhooks, built on the same functions that the commands call."""
