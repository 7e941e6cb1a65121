"""The model providers under their own host names, played on loopback to their real clients.

`Services` is an HTTPS proxy that forwards nothing: it ends each tunnel itself, and answers as that host does, refusals
included. It takes the scripts of `ModelServer`. Plain HTTP to its own port is Ollama.
"""
