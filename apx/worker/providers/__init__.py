"""One module for each client library, each with `model_at(endpoint)`. Retries are left to apx, which records them."""

# The clients insist on a key, even for a server that wants none.
NO_KEY = "none"
