-- Triggers write events, so a plugin hears of a change whichever process made it. With no observer they write nothing.

-- Dropping an event is a condition of its extension, which alerts at once.
CREATE TRIGGER events_stay_bounded AFTER INSERT ON events BEGIN
    INSERT INTO conditions
    SELECT 'extension:' || e.key || ':events', printf(
        'The plugin of %s is not keeping up, and its oldest events were dropped: apx keeps the last 10,000. '
        || 'It gets them only while `apx serve` runs, without `--once`. See `apx extensions logs %s`.',
        ifnull(p.name || '/', '') || e.id, ifnull(p.name || '/', '') || e.id
    ), 0
    FROM events CROSS JOIN extensions e ON e.key = extension_key LEFT JOIN projects p ON p.key = e.project_key
    WHERE events.id <= NEW.id - 10000 ON CONFLICT DO NOTHING;
    DELETE FROM events WHERE id <= NEW.id - 10000;
END;

CREATE TRIGGER events_end_with_approval AFTER UPDATE OF is_on ON extensions WHEN NOT NEW.is_on BEGIN
    DELETE FROM events WHERE extension_key = NEW.key;
END;

CREATE VIEW observers AS SELECT key, project_key, observe FROM extensions WHERE is_on AND observe != '';

-- Inserting here queues the event for each plugin that may see it.
CREATE VIEW announced (type, project_key, subject) AS SELECT NULL, NULL, NULL;
CREATE TRIGGER events_reach_observers INSTEAD OF INSERT ON announced BEGIN
    INSERT INTO events SELECT NULL, key, NEW.type, NEW.subject FROM observers
    WHERE instr(observe, NEW.type) AND (project_key IS NULL OR project_key = NEW.project_key);
END;

CREATE VIEW task_events AS
SELECT t.id, 'task.updated' AS type, project_key, json_object(
    'id', t.id, 'project', p.name, 'title', title, 'state', state, 'due', due, 'person', person, 'owed_by', owed_by,
    'waiting', json(iif(waiting, 'true', 'false')), 'notes', notes, 'created', created, 'touched', touched
) AS subject
FROM tasks t JOIN projects p ON p.key = project_key;

CREATE VIEW run_events AS
SELECT runs.id, 'run.updated' AS type, project_key, json_object(
    'id', runs.id, 'project', p.name, 'routine', r.id, 'origin', origin, 'slot', slot, 'started', started,
    'finished', finished, 'outcome', outcome, 'tokens', tokens, 'error', error,
    'output', substr(ifnull((SELECT content FROM shared_texts s WHERE s.id = output_id), output), 1, 16000)
) AS subject
FROM runs JOIN routines r ON r.key = routine_key JOIN projects p ON p.key = project_key;

CREATE VIEW thread_events AS
SELECT runs.id, 'thread.updated' AS type, project_key, json_object(
    'id', runs.id, 'project', p.name, 'routine', r.id, 'started', started, 'finished', finished
) AS subject
FROM runs JOIN routines r ON r.key = routine_key JOIN projects p ON p.key = project_key;

CREATE VIEW notice_events AS
SELECT n.id, 'notification.updated' AS type, project_key, json_object(
    'id', n.id, 'project', p.name, 'routine', r.id, 'run', run_id, 'kind', kind, 'state', state, 'made', made,
    'text', substr(text, 1, 16000)
) AS subject
FROM notices n LEFT JOIN routines r ON r.key = routine_key LEFT JOIN projects p ON p.key = project_key;

CREATE TRIGGER announce_new_task AFTER INSERT ON tasks WHEN EXISTS (SELECT 1 FROM observers) BEGIN
    INSERT INTO announced SELECT type, project_key, subject FROM task_events WHERE id = NEW.id;
END;
CREATE TRIGGER announce_changed_task AFTER UPDATE ON tasks WHEN EXISTS (SELECT 1 FROM observers) BEGIN
    INSERT INTO announced SELECT type, project_key, subject FROM task_events WHERE id = NEW.id;
END;

CREATE TRIGGER announce_new_run AFTER INSERT ON runs WHEN EXISTS (SELECT 1 FROM observers) BEGIN
    INSERT INTO announced SELECT type, project_key, subject FROM run_events WHERE id = NEW.id;
END;
CREATE TRIGGER announce_finished_run AFTER UPDATE OF outcome ON runs WHEN EXISTS (SELECT 1 FROM observers) BEGIN
    INSERT INTO announced SELECT type, project_key, subject FROM run_events WHERE id = NEW.id;
    INSERT INTO announced SELECT type, project_key, subject FROM thread_events WHERE id = NEW.id;
END;

CREATE TRIGGER announce_step AFTER INSERT ON steps WHEN EXISTS (SELECT 1 FROM observers) BEGIN
    INSERT INTO announced SELECT 'message.created', project_key, json_object(
        'id', NEW.id, 'thread', NEW.run_id, 'kind', NEW.kind, 'at', NEW.at,
        'title', ifnull((SELECT content FROM shared_texts s WHERE s.id = NEW.title_id), NEW.title),
        'text', substr(coalesce(
            (SELECT group_concat(
                iif(p.type = 'text', p.value, (SELECT content FROM shared_texts s WHERE s.id = p.value)), ''
            ) FROM json_each(NEW.pieces) p),
            (SELECT content FROM shared_texts s WHERE s.id = NEW.text_id),
            NEW.text
        ), 1, 16000)
    ) FROM thread_events WHERE id = NEW.run_id;
    INSERT INTO announced SELECT type, project_key, subject FROM thread_events WHERE id = NEW.run_id;
END;

CREATE TRIGGER announce_new_notice AFTER INSERT ON notices WHEN EXISTS (SELECT 1 FROM observers) BEGIN
    INSERT INTO announced SELECT type, project_key, subject FROM notice_events WHERE id = NEW.id;
END;
CREATE TRIGGER announce_changed_notice AFTER UPDATE OF state ON notices
WHEN NEW.state != OLD.state AND EXISTS (SELECT 1 FROM observers) BEGIN
    INSERT INTO announced SELECT type, project_key, subject FROM notice_events WHERE id = NEW.id;
END;
