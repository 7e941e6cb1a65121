-- A notice that a team update stands for shares that update's fate.
CREATE TRIGGER told_notices_join AFTER INSERT ON notices WHEN new.kind != 'alert' BEGIN
    UPDATE notices SET state = new.state WHERE told_by = new.run_id;
END;
CREATE TRIGGER told_notices_follow AFTER UPDATE OF state ON notices WHEN new.kind != 'alert' BEGIN
    UPDATE notices SET state = new.state, reason = new.reason, until = new.until, sent = new.sent
    WHERE told_by = new.run_id;
END;
