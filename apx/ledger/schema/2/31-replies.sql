-- Answering a notice.

ALTER TABLE notices ADD COLUMN role TEXT CHECK (role IN ('proposal', 'response', 'reminder'));
-- The notice that this one brings back after Later. The two share their buttons and files.
ALTER TABLE notices ADD COLUMN original_id INTEGER;
-- What its buttons send back from a chat. An id will not do: it can be guessed, and a restored ledger uses it again.
ALTER TABLE notices ADD COLUMN token TEXT;
CREATE UNIQUE INDEX notices_by_token ON notices (token) WHERE token IS NOT NULL;

-- What a notice lets the owner run: one of its routine's buttons, or the call that a proposal's Approve makes.
CREATE TABLE buttons (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    notice_id INTEGER NOT NULL REFERENCES notices ON DELETE CASCADE,
    routine_key INTEGER NOT NULL REFERENCES routines,
    label TEXT NOT NULL,
    call TEXT, -- JSON: the proposed call
    fingerprint TEXT NOT NULL, -- of the command, scripts or server that it uses
    expires REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'pressed', 'declined', 'restored', 'shared')),
    subject TEXT, -- a hash of what its notice is about; a routine's buttons with one label and subject share a press
    UNIQUE (notice_id, label)
);
CREATE INDEX open_buttons ON buttons (routine_key, subject) WHERE state = 'open' AND subject IS NOT NULL;
CREATE INDEX open_proposals ON buttons (routine_key) WHERE state = 'open' AND call IS NOT NULL;

-- A reply or a press that gets a run of its own.
CREATE TABLE answers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    made REAL NOT NULL,
    routine_key INTEGER NOT NULL REFERENCES routines,
    thread INTEGER NOT NULL, -- the notice that began the chat, or 0 for the chat that is about no notice
    button_id INTEGER UNIQUE, -- two devices may press one button; the second insert fails
    text TEXT NOT NULL, -- the owner's words, or the button's label
    quoted TEXT NOT NULL,
    channel TEXT,
    request_id INTEGER NOT NULL UNIQUE,
    run_id INTEGER UNIQUE,
    response_id INTEGER -- the notice that says how the run ended
);
CREATE INDEX answers_by_thread ON answers (thread, id);

CREATE TABLE reminders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    text TEXT NOT NULL,
    channel TEXT,
    notice_id INTEGER UNIQUE REFERENCES notices ON DELETE CASCADE, -- the one that was put off with Later
    repeated INTEGER NOT NULL DEFAULT 0 -- it came due after the backup that this ledger was restored from
);
CREATE INDEX reminders_by_time ON reminders (at);

CREATE TABLE attachments (
    notice_id INTEGER NOT NULL REFERENCES notices ON DELETE CASCADE,
    name TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (notice_id, name)
);

-- The notices in each message of a chat, by the service's id for it, which is what a reply names.
CREATE TABLE chat_messages (
    channel TEXT NOT NULL,
    id TEXT NOT NULL,
    at REAL NOT NULL,
    notice_ids TEXT NOT NULL, -- JSON
    PRIMARY KEY (channel, id)
) WITHOUT ROWID;

-- The updates that have been dealt with. A service sends one again if apx stops before confirming it.
CREATE TABLE chat_updates (
    id TEXT PRIMARY KEY,
    at REAL NOT NULL
) WITHOUT ROWID;
