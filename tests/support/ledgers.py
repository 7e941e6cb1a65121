"""New ledgers, copied from one that the migrations made, since running them is most of a small test's time."""

import sqlite3

from apx.ledger.migrations import upgrade


class TemplateUpgrade:
    """Stands in for `upgrade`. The first new ledger, and every old one, goes through the real thing."""

    def __init__(self):
        self._template = None

    def __call__(self, ledger):
        if ledger.version() != 0:
            upgrade(ledger)
        elif self._template:
            ledger.execute("PRAGMA journal_mode = WAL")
            self._template.backup(ledger._db)
        else:
            upgrade(ledger)
            template = sqlite3.connect(":memory:", check_same_thread=False)
            ledger._db.backup(template)
            self._template = template
