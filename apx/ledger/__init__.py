"""The database of what is applied and what happened. All SQL lives in this package, a module to a subject."""

from apx.ledger.connection import Ledger

__all__ = ["Ledger"]
