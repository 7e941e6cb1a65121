"""Calling a model: its address and key, retries, fallbacks and the day's token limit."""
