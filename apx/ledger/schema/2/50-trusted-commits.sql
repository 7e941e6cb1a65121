-- Commits outside a project's branch that may run. git's reflog says which were made here, but it expires.
CREATE TABLE trusted_commits (
    project_key INTEGER NOT NULL REFERENCES projects,
    accepted INTEGER NOT NULL, -- 1 by `apx apply --trust`, which covers its ancestors too; 0 if made in this clone
    revision TEXT NOT NULL,
    PRIMARY KEY (project_key, accepted, revision)
) WITHOUT ROWID;
