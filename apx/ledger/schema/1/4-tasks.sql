-- What is to be done, and what a watch has said about it.

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_key INTEGER NOT NULL REFERENCES projects,
    title TEXT NOT NULL,
    due REAL,
    due_day TEXT, -- the date, when it was given without a time; `due` is then that day's end
    person TEXT,
    owed_by TEXT CHECK (owed_by IN ('me', 'them')),
    waiting INTEGER NOT NULL DEFAULT 0, -- on the owner
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'done', 'dropped')),
    created REAL NOT NULL,
    touched REAL NOT NULL,
    notes TEXT NOT NULL DEFAULT '',
    CHECK ((person IS NULL) = (owed_by IS NULL))
);
CREATE INDEX open_tasks ON tasks (project_key, title) WHERE state = 'open';
CREATE INDEX tasks_by_touch ON tasks (project_key, touched);

CREATE TABLE told_signals (
    routine_key INTEGER NOT NULL REFERENCES routines,
    kind TEXT NOT NULL,
    subject INTEGER NOT NULL, -- a task's id, or a project's key
    since REAL NOT NULL, -- the due date or last change that it was about
    told REAL NOT NULL,
    PRIMARY KEY (routine_key, kind, subject)
) WITHOUT ROWID;
