"""The limit on what a model, a server or a web page may send at once."""

LARGEST_MESSAGE = 16 * 1024 * 1024
TOO_LARGE = f"It sent more than {LARGEST_MESSAGE // 2**20} MiB at once, which is the limit."
