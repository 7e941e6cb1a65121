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
    unpriced_tokens INTEGER NOT NULL DEFAULT 0,
    fallback TEXT, -- the model that answered in place of the run's own
    revision TEXT,
    dirty INTEGER NOT NULL DEFAULT 0,
    owner TEXT, -- the process that claimed it
    process INTEGER, -- the group of its latest command
    process_started REAL,
    cancelled INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    output TEXT NOT NULL DEFAULT '',
    output_id INTEGER, -- of `shared_texts`, in place of a long output
    not_useful INTEGER NOT NULL DEFAULT 0, -- the owner pressed Not useful on its notice
    CHECK ((outcome = 'running') = (finished IS NULL))
);

-- Format 1 recorded a cancelled run as a failure.
UPDATE runs SET outcome = 'cancelled' WHERE outcome = 'failed' AND error = 'cancelled';
