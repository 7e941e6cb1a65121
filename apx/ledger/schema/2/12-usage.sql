-- A routine that was never applied can be tried. Its tokens are counted under the key 0, which no routine has.
CREATE OR REPLACE TABLE usage (
    day TEXT NOT NULL, -- the local date
    routine_key INTEGER NOT NULL,
    runs INTEGER NOT NULL DEFAULT 0,
    skips INTEGER NOT NULL DEFAULT 0,
    tokens INTEGER NOT NULL DEFAULT 0,
    cost REAL,
    fallback_tokens INTEGER NOT NULL DEFAULT 0,
    unpriced_tokens INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, routine_key)
) WITHOUT ROWID;
UPDATE usage SET unpriced_tokens = tokens WHERE cost IS NULL;
