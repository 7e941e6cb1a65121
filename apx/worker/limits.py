"""The limit on what a model, a server or a web page may send at once."""

MAX_MESSAGE_BYTES = 16 * 1024 * 1024
TOO_LARGE = f"It sent more than {MAX_MESSAGE_BYTES // 2**20} MiB at once, which is the limit."
