"""Answering a notice. A chat, the panel and the terminal all call the functions in `actions`."""
