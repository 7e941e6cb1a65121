-- A slot and its offset from UTC, in seconds, give its local time, which is what it keeps when the zone changes.
ALTER TABLE routines ADD COLUMN next_offset REAL;
-- The latest slot that ran or was missed.
ALTER TABLE routines ADD COLUMN last_slot REAL;
ALTER TABLE routines ADD COLUMN last_offset REAL;
