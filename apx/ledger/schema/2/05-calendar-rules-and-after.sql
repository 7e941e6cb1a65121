-- A routine's `between`, `except` and `until`, in words. They are apart from `schedule`, whose edits restart an interval.
ALTER TABLE routines ADD COLUMN rules TEXT NOT NULL DEFAULT '';
-- The id of the routine, in the same project, whose end starts this one.
ALTER TABLE routines ADD COLUMN after_routine TEXT;
CREATE INDEX routines_by_after ON routines (project_key, after_routine) WHERE after_routine IS NOT NULL;
