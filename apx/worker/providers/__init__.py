"""A module for each `provider`, with `model_at(endpoint)`. Trying again is left to apx, which records each try."""

# The clients insist on a key, even for a server that wants none.
NO_KEY = "none"
