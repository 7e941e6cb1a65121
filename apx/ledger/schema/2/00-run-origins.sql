-- `origin` loses its CHECK, so that a new way to start a run needs no rebuild of this table. A run can be cancelled.
CREATE OR REPLACE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    routine_key INTEGER NOT NULL REFERENCES routines,
    slot REAL,
    origin TEXT NOT NULL,
    started REAL NOT NULL,
    finished REAL,
    outcome TEXT NOT NULL
        CHECK (outcome IN ('running', 'ran', 'notified', 'skipped', 'failed', 'missed', 'cancelled')),
    tokens INTEGER NOT NULL DEFAULT 0,
    cost REAL,
    revision TEXT,
    dirty INTEGER NOT NULL DEFAULT 0,
    owner TEXT, -- the process that claimed it
    process INTEGER, -- the group of its latest command
    process_started REAL,
    cancelled INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    output TEXT NOT NULL DEFAULT '',
    CHECK ((outcome = 'running') = (finished IS NULL))
);
