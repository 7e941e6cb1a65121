-- Whether the owner turned the extension on with `--unsandboxed`. Each approval says so afresh.
ALTER TABLE extensions ADD COLUMN unsandboxed INTEGER NOT NULL DEFAULT 0;

-- A routine that the first release made from a template does not name its extension, and is known only by its prompt.
CREATE TABLE removed_templates (
    extension_id TEXT NOT NULL,
    prompt TEXT NOT NULL,
    PRIMARY KEY (extension_id, prompt)
);
