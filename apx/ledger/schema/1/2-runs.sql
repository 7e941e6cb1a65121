-- What happened.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    routine_key INTEGER NOT NULL REFERENCES routines,
    slot REAL,
    origin TEXT NOT NULL CHECK (origin IN ('schedule', 'owner', 'webhook')),
    started REAL NOT NULL,
    finished REAL,
    outcome TEXT NOT NULL CHECK (outcome IN ('running', 'ran', 'notified', 'skipped', 'failed', 'missed')),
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
-- Two processes may reach for one slot; the second insert fails.
CREATE UNIQUE INDEX one_run_per_slot ON runs (routine_key, slot) WHERE slot IS NOT NULL;
CREATE UNIQUE INDEX one_running_per_routine ON runs (routine_key) WHERE finished IS NULL;
CREATE INDEX bars ON runs (routine_key, id, outcome);

CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX steps_by_run ON steps (run_id);

-- Runs that the panel or a webhook has asked `apx serve` for. A row outlives its run, to know a repeated delivery.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    routine_key INTEGER NOT NULL REFERENCES routines,
    origin TEXT NOT NULL,
    made REAL NOT NULL,
    delivery TEXT,
    waiting INTEGER NOT NULL DEFAULT 1,
    body BLOB,
    UNIQUE (routine_key, delivery)
);
CREATE INDEX waiting_requests ON requests (routine_key) WHERE waiting;

-- The differences between files and ledger as they stood before a run started a local MCP server.
CREATE TABLE guards (
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    pending TEXT NOT NULL
);

-- Totals outlive the runs that they count, and spare readers a pass over all of them.
CREATE TABLE usage (
    day TEXT NOT NULL, -- the local date
    routine_key INTEGER NOT NULL REFERENCES routines,
    runs INTEGER NOT NULL DEFAULT 0,
    skips INTEGER NOT NULL DEFAULT 0,
    tokens INTEGER NOT NULL DEFAULT 0,
    cost REAL,
    PRIMARY KEY (day, routine_key)
) WITHOUT ROWID;
