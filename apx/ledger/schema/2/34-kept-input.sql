-- Whether nothing has come of the delivery, so that its sender may send it again under the same id.
ALTER TABLE requests ADD COLUMN may_repeat INTEGER NOT NULL DEFAULT 0;

ALTER TABLE health ADD COLUMN cut_told INTEGER NOT NULL DEFAULT 0;
