-- A `failed` or `unknown` notice is tried again at its `until`.
-- How many sends may have delivered it, or some of it, without apx knowing.
ALTER TABLE notices ADD COLUMN doubts INTEGER NOT NULL DEFAULT 0;
-- It was refused by a channel that had just worked, so the fault may be in its text.
ALTER TABLE notices ADD COLUMN suspect INTEGER NOT NULL DEFAULT 0;
UPDATE notices SET doubts = 1 + repeated WHERE state = 'unknown';
UPDATE notices SET until = made WHERE told_by IS NULL AND (state = 'failed' OR (state = 'unknown' AND NOT repeated));
