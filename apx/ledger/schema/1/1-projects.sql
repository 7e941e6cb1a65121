-- What is applied. Moments are seconds since the epoch; 9e999 is "for ever".

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

-- Projects and routines are marked as removed, never deleted, so that putting one back continues its history.
CREATE TABLE projects (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    folder TEXT NOT NULL,
    identity TEXT NOT NULL, -- the same for every worktree of one repository
    branch TEXT,
    manual INTEGER NOT NULL DEFAULT 0,
    remote TEXT,
    remote_path TEXT NOT NULL DEFAULT '',
    revision TEXT,
    paused_until REAL,
    removed INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE routines (
    key INTEGER PRIMARY KEY,
    project_key INTEGER NOT NULL REFERENCES projects,
    id TEXT NOT NULL,
    file TEXT NOT NULL,
    digest TEXT NOT NULL, -- of the file and apx's version, so that an unchanged file is not parsed again
    words TEXT NOT NULL, -- JSON: the paths that its commands may name
    scripts TEXT NOT NULL, -- JSON: the approved hash of each that is a script
    action TEXT NOT NULL,
    enabled INTEGER NOT NULL,
    schedule TEXT NOT NULL,
    timezone TEXT,
    runs_on TEXT NOT NULL,
    since REAL NOT NULL, -- when this schedule was first applied
    next_slot REAL,
    planned REAL NOT NULL, -- when next_slot was worked out; in the future if the clock has gone back
    paused_until REAL,
    removed INTEGER NOT NULL DEFAULT 0,
    last_success REAL,
    handled TEXT, -- digest of the last pre-output that the action handled, for `call: changed`
    failing TEXT, -- what failed, while the owner has been told so
    alerted REAL,
    spec TEXT NOT NULL,
    UNIQUE (project_key, id)
);
CREATE INDEX routines_by_id ON routines (id);
CREATE INDEX routines_by_next_slot ON routines (next_slot) WHERE next_slot IS NOT NULL;
CREATE INDEX routines_by_planned ON routines (planned);
CREATE INDEX team_routines ON routines (next_slot) WHERE action = 'team';

CREATE TABLE servers (
    project_key INTEGER NOT NULL REFERENCES projects,
    name TEXT NOT NULL,
    spec TEXT NOT NULL,
    words TEXT NOT NULL,
    scripts TEXT NOT NULL,
    PRIMARY KEY (project_key, name)
);

CREATE TABLE script_texts (
    digest TEXT PRIMARY KEY,
    text TEXT NOT NULL
);

CREATE TABLE history (
    key INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    project_key INTEGER NOT NULL REFERENCES projects,
    op TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    details TEXT NOT NULL,
    via TEXT NOT NULL,
    revision TEXT,
    dirty INTEGER NOT NULL,
    author TEXT
);
CREATE INDEX history_by_id ON history (id);

CREATE TABLE problems (
    project_key INTEGER NOT NULL REFERENCES projects,
    file TEXT NOT NULL,
    line INTEGER NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX problems_by_project ON problems (project_key);

CREATE TABLE holds (
    project_key INTEGER NOT NULL REFERENCES projects,
    kind TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (project_key, kind)
);

-- Troubles that are worth one alert if they last.
CREATE TABLE conditions (
    key TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    alert_at REAL -- NULL once the owner has been told
) WITHOUT ROWID;
