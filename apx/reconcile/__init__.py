"""Bringing the ledger into line with the files."""
