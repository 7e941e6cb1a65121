-- A routine's `between`, `except` and `until`, in words. They are apart from `schedule`, whose edits restart an interval.
ALTER TABLE routines ADD COLUMN rules TEXT NOT NULL DEFAULT '';
-- The id of the routine, in the same project, whose end starts this one.
ALTER TABLE routines ADD COLUMN after_routine TEXT;
CREATE INDEX routines_by_after ON routines (project_key, after_routine) WHERE after_routine IS NOT NULL;

-- A slot and its offset from UTC, in seconds, give its local time, which is what it keeps when the zone changes.
ALTER TABLE routines ADD COLUMN next_offset REAL;
-- The latest slot that ran or was missed.
ALTER TABLE routines ADD COLUMN last_slot REAL;
ALTER TABLE routines ADD COLUMN last_offset REAL;

-- The daemon looks for the next slots of these each time it wakes or a run ends, however many commands are due.
CREATE INDEX models_by_next_slot ON routines (next_slot) WHERE action IN ('agent', 'watch', 'team');
