"""Confining a child process."""
