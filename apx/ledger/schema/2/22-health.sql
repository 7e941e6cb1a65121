-- What the owner has been told about a routine. `apx/ledger/health.py` describes the columns.
CREATE TABLE health (
    routine_key INTEGER PRIMARY KEY REFERENCES routines,
    failing TEXT,
    failing_since REAL NOT NULL DEFAULT 0,
    alerted REAL NOT NULL DEFAULT 0,
    recovers_at REAL,
    recovered REAL NOT NULL DEFAULT 0,
    complained INTEGER NOT NULL DEFAULT 0,
    quiet_since REAL,
    silence_told INTEGER NOT NULL DEFAULT 0,
    CHECK (recovers_at IS NULL OR failing IS NOT NULL)
);
CREATE INDEX health_by_recovery ON health (recovers_at) WHERE recovers_at IS NOT NULL;
CREATE INDEX routines_with_max_silence ON routines (key) WHERE instr(spec, '"max_silence":');

INSERT INTO health (routine_key, failing, failing_since, alerted, quiet_since)
SELECT key, failing, ifnull(alerted, 0), ifnull(alerted, 0),
    (SELECT max(made) FROM notices WHERE routine_key = key AND kind != 'alert')
FROM routines;
ALTER TABLE routines DROP COLUMN failing;
ALTER TABLE routines DROP COLUMN alerted;
