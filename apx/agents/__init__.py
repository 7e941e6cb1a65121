"""What an agent is given, and the client of the worker that runs it."""
