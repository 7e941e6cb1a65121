-- Whether the owner turned the extension on with `--unsandboxed`. Each approval says so afresh.
ALTER TABLE extensions ADD COLUMN unsandboxed INTEGER NOT NULL DEFAULT 0;
