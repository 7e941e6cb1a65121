"""The pages and webhooks, over the same functions that the commands call."""
