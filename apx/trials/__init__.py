"""Trials: asking the model what a routine would say, while nothing is sent and only usage is recorded."""
