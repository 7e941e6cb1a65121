"""The launcher that confines a command on Linux. It runs before every server, so it imports as little as it can."""
