-- Installed extensions, their approvals, and the events that wait for their plugins.

CREATE TABLE extensions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    project_key INTEGER REFERENCES projects, -- NULL for one installed by command, which serves every project
    id TEXT NOT NULL,
    source TEXT NOT NULL,
    applied TEXT NOT NULL, -- the source's fingerprint when it was copied
    copy TEXT NOT NULL, -- the folder in use; pointing at another is what installs it
    fingerprint TEXT NOT NULL, -- the copy's, when it was installed or approved
    manifest TEXT NOT NULL,
    observe TEXT, -- its plugin's event types; NULL without a plugin
    shown TEXT, -- the fingerprint that the owner last saw
    approved TEXT, -- the fingerprint that the owner last turned on
    is_on INTEGER NOT NULL DEFAULT 0,
    stamp TEXT, -- of the copy's inodes, when it last had the approved fingerprint
    generation INTEGER NOT NULL DEFAULT 0, -- grows whenever its plugin should start afresh
    removed INTEGER NOT NULL DEFAULT 0, -- gone from its project, which may yet put it back
    CHECK (NOT is_on OR (approved IS fingerprint AND NOT removed))
);
CREATE UNIQUE INDEX one_extension_per_id ON extensions (id, coalesce(project_key, 0));
CREATE INDEX observers ON extensions (observe, project_key) WHERE is_on;

-- What each fingerprint that an extension's row names stood for, to say what has changed since.
CREATE TABLE extension_contents (
    extension_key INTEGER NOT NULL REFERENCES extensions ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    manifest TEXT NOT NULL,
    files TEXT NOT NULL,
    PRIMARY KEY (extension_key, fingerprint)
);

CREATE TRIGGER extensions_leave_with_their_project AFTER UPDATE OF removed ON projects WHEN NEW.removed BEGIN
    UPDATE extensions SET is_on = 0, removed = 1 WHERE project_key = NEW.key;
END;

-- Triggers write these, so a plugin hears of a change whichever process made it. With no observer they write nothing.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    extension_key INTEGER NOT NULL REFERENCES extensions ON DELETE CASCADE,
    type TEXT NOT NULL,
    subject TEXT NOT NULL -- JSON
);
CREATE INDEX events_by_extension ON events (extension_key);

CREATE TRIGGER events_stay_bounded AFTER INSERT ON events BEGIN
    DELETE FROM events WHERE id <= NEW.id - 10000;
END;

CREATE TRIGGER events_end_with_approval AFTER UPDATE OF is_on ON extensions WHEN NOT NEW.is_on BEGIN
    DELETE FROM events WHERE extension_key = NEW.key;
END;
