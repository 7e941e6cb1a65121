CREATE TRIGGER extensions_leave_with_their_project AFTER UPDATE OF removed ON projects WHEN NEW.removed BEGIN
    UPDATE extensions SET is_on = 0, removed = 1 WHERE project_key = NEW.key;
END;
