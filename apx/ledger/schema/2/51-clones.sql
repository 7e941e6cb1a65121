-- apx's clone of each followed project. It is keyed like its folder, so it outlasts `apx projects rm`.
CREATE TABLE clones (
    identity TEXT PRIMARY KEY,
    checked_out TEXT, -- the commit in the working folder; runs wait while it is not the project's revision
    unchecked_runs INTEGER NOT NULL DEFAULT 0, -- how many runs have ended since the folder's code was checked
    fetched REAL,
    tip TEXT -- of the project's branch, at that fetch
) WITHOUT ROWID;
