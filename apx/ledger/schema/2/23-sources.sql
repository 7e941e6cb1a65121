-- The items that a routine has handled, for `call: new`. A feed is a scope of its own.
CREATE TABLE handled_items (
    routine_key INTEGER NOT NULL REFERENCES routines,
    scope TEXT NOT NULL,
    item TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (routine_key, scope, item)
) WITHOUT ROWID;

-- The whole output that a routine last handled, compressed, for `{{changes}}`.
CREATE TABLE handled_outputs (
    routine_key INTEGER PRIMARY KEY REFERENCES routines,
    output BLOB NOT NULL
);

-- The last answer from each address that a routine fetches. It says nothing about what has been handled.
CREATE TABLE fetches (
    routine_key INTEGER NOT NULL REFERENCES routines,
    request TEXT NOT NULL, -- a hash of the address and of how it is read
    etag TEXT,
    modified TEXT,
    body_digest TEXT,
    retry_at REAL NOT NULL,
    failures INTEGER NOT NULL,
    parsed BLOB, -- compressed JSON
    PRIMARY KEY (routine_key, request)
);

CREATE INDEX watching_files ON routines (key) WHERE json_extract(spec, '$.files') IS NOT NULL;
CREATE INDEX remote_by_next_slot ON routines (next_slot)
    WHERE coalesce(json_extract(spec, '$.feed'), json_extract(spec, '$.page')) IS NOT NULL;
