-- Followed projects whose working folder is not known to be at the applied commit. Their runs wait.
CREATE VIEW pending_updates AS SELECT key AS project_key FROM projects LEFT JOIN clones USING (identity)
WHERE remote IS NOT NULL AND NOT removed AND (checked_out IS NOT revision OR unchecked_runs);

-- A run may have edited code, however it ended, so the folder is checked before the next one starts.
CREATE TRIGGER count_unchecked_run AFTER UPDATE OF finished ON runs WHEN OLD.finished IS NULL BEGIN
    UPDATE clones SET unchecked_runs = unchecked_runs + 1 WHERE identity = (
        SELECT identity FROM routines r CROSS JOIN projects p ON p.key = project_key WHERE r.key = NEW.routine_key
    );
END;
