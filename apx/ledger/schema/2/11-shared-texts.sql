-- A long text is stored once, however many runs print it. The row that names one has an empty text of its own.
CREATE TABLE shared_texts (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    content TEXT NOT NULL
);
ALTER TABLE steps ADD COLUMN title_id INTEGER;
ALTER TABLE steps ADD COLUMN text_id INTEGER;
-- In place of `text`, for one that only partly repeats: a JSON list of texts and of the ids of shared ones.
ALTER TABLE steps ADD COLUMN pieces TEXT;
