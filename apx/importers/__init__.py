"""Turning other tools' jobs into routines. Each tool has a module, which only reads."""
