-- What extraction fills.

-- A completed step takes a new row, since the text index cannot delete.
CREATE TABLE steps (
    row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, session TEXT, given_project TEXT, project TEXT, root TEXT,
    moment TEXT, arrival INTEGER, is_timed INTEGER, is_skimmed INTEGER,
    parent TEXT, delegates INTEGER, kind TEXT, outcome TEXT, gist TEXT, checked TEXT, error TEXT,
    site INTEGER, given_time TEXT, role TEXT, tool_name TEXT, user TEXT,
    key INTEGER, request INTEGER, command TEXT, commands TEXT);  -- once it is linked
CREATE INDEX keys_by_row ON steps (row, key) WHERE key NOT NULL;  -- for hits in `words`: whole rows are wide
CREATE INDEX steps_by_session ON steps (session, arrival);
CREATE INDEX steps_by_site ON steps (site);
CREATE INDEX steps_by_moment ON steps (moment);
CREATE INDEX steps_skimmed ON steps (id) WHERE is_skimmed;
CREATE INDEX steps_waiting ON steps (project, moment, session, arrival) WHERE key IS NULL;
CREATE INDEX steps_by_key ON steps (key) WHERE key NOT NULL;
CREATE INDEX steps_in_order ON steps (project, key) WHERE key NOT NULL;
CREATE INDEX steps_in_session ON steps (session, key) WHERE key NOT NULL;
CREATE INDEX steps_by_request ON steps (request, key) WHERE kind = 'run';
CREATE INDEX steps_by_check ON steps (project, checked, key, outcome) WHERE key NOT NULL;
CREATE INDEX steps_askable ON steps (moment, id) WHERE kind NOT IN ('message', 'none');
CREATE INDEX steps_failed ON steps (moment, id) WHERE outcome = 'failed';
CREATE INDEX steps_failed_in_order ON steps (project, key) WHERE outcome = 'failed';
CREATE INDEX steps_run ON steps (project, key, id, command, outcome, commands) WHERE command NOT NULL;
CREATE INDEX steps_acting ON steps (project, key) WHERE key NOT NULL AND kind IN ('run', 'change');
CREATE INDEX steps_delegating ON steps (project, key) WHERE delegates;
CREATE INDEX steps_by_parent ON steps (parent) WHERE parent NOT NULL;
CREATE INDEX steps_by_user ON steps (user) WHERE user NOT NULL;
CREATE TABLE entries (row INTEGER PRIMARY KEY, checksum BLOB, entry BLOB);  -- of its record; its effects, abridged
CREATE TABLE whole_entries (row INTEGER PRIMARY KEY, entry BLOB);  -- until the step is older than every checkpoint
CREATE TABLE forgotten (id TEXT, row INTEGER PRIMARY KEY);  -- erased or redacted in the journal, and still here
CREATE TABLE sessions (name TEXT PRIMARY KEY, steps INTEGER, time TEXT) WITHOUT ROWID;  -- of the last timed step
CREATE TABLE places (  -- a `site` is where some of a session's steps worked
    number INTEGER PRIMARY KEY, session TEXT, given_project TEXT, site TEXT, project TEXT, root TEXT,
    UNIQUE (session, given_project, site));
-- Linking is to be taken back to before the key `disturbed`. Kuzu's copy still has what was taken back after `cut`.
CREATE TABLE projects (
    number INTEGER PRIMARY KEY, name TEXT UNIQUE, disturbed INTEGER, cut INTEGER, rewinds INTEGER DEFAULT 0,
    abridged INTEGER DEFAULT 0);  -- the steps up to this key have no whole entries
CREATE INDEX projects_unsettled ON projects (name) WHERE disturbed NOT NULL OR cut NOT NULL;
