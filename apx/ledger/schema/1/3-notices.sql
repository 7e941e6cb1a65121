-- What the owner is told.

-- One or more notices on their way to a channel. The row is the claim, and afterwards the budget's memory.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL,
    at REAL NOT NULL,
    interruption INTEGER, -- messages that share one count once against the budget; NULL counts for nothing
    routine_keys TEXT NOT NULL, -- JSON: whose share of the cap it uses
    urgent INTEGER NOT NULL,
    reached INTEGER NOT NULL DEFAULT 0, -- whether any of it has, or may have, arrived
    owner TEXT, -- the process that is sending it now
    rest TEXT -- JSON: the parts still to go, when it was cut short
);
-- Two processes may reach for one channel; the second insert fails.
CREATE UNIQUE INDEX one_send_per_channel ON messages (channel) WHERE owner IS NOT NULL;
CREATE INDEX open_messages ON messages (id) WHERE owner IS NOT NULL OR rest IS NOT NULL;
CREATE INDEX counted_messages ON messages (at) WHERE interruption IS NOT NULL;

CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    made REAL NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('ordinary', 'anchor', 'requested', 'alert')),
    routine_key INTEGER REFERENCES routines,
    run_id INTEGER, -- no reference: a notice may outlive its run
    channel TEXT, -- NULL is the default one
    markdown INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL CHECK (state IN ('sent', 'held', 'parked', 'pending', 'failed', 'unknown', 'inbox')),
    reason TEXT, -- why it waits, or what went wrong
    until REAL,
    sent REAL,
    message_id INTEGER REFERENCES messages, -- while a message is carrying it
    repeated INTEGER NOT NULL DEFAULT 0, -- it has had its one ride with a later message, or was resent
    told_by INTEGER, -- the team run whose notice stands for it
    text TEXT NOT NULL
);
CREATE INDEX notices_by_state ON notices (state, repeated) WHERE told_by IS NULL;
CREATE INDEX waiting_notices ON notices (kind, routine_key, channel, state, reason, until, made)
WHERE state IN ('held', 'pending') AND told_by IS NULL AND message_id IS NULL;
CREATE INDEX notices_by_run ON notices (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX notices_by_routine ON notices (routine_key);
CREATE INDEX notices_by_message ON notices (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX notices_by_teller ON notices (told_by) WHERE told_by IS NOT NULL;

-- A notice that a team update stands for shares that update's fate.
CREATE TRIGGER told_notices_join AFTER INSERT ON notices WHEN new.kind != 'alert' BEGIN
    UPDATE notices SET state = new.state WHERE told_by = new.run_id;
END;
CREATE TRIGGER told_notices_follow AFTER UPDATE OF state ON notices WHEN new.kind != 'alert' BEGIN
    UPDATE notices SET state = new.state, reason = new.reason, until = new.until, sent = new.sent
    WHERE told_by = new.run_id;
END;

-- Channels whose last send went wrong.
CREATE TABLE outages (
    channel TEXT PRIMARY KEY,
    failures INTEGER NOT NULL,
    at REAL NOT NULL,
    wait REAL NOT NULL, -- before the next try; 0 unless the error was a passing one
    asked INTEGER NOT NULL, -- the service named the wait, so even an anchor keeps to it
    reason TEXT NOT NULL
) WITHOUT ROWID;
