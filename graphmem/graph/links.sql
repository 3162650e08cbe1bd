-- What linking fills: the graph's nodes and edges, of which Kuzu has a copy, and what is known of each project.
-- A `key` is a node's. `written` and `added` are keys of the step that was being linked, so that linking can be undone.

CREATE TABLE checkpoints (
    project INTEGER, key INTEGER, moment TEXT, session TEXT, arrival INTEGER, PRIMARY KEY (project, key)) WITHOUT ROWID;
CREATE TABLE stored_values (project INTEGER, part TEXT, name TEXT, value BLOB, PRIMARY KEY (project, part, name));
CREATE TABLE earlier (
    project INTEGER, part TEXT, name TEXT, value BLOB, checkpoint INTEGER, PRIMARY KEY (project, checkpoint, part, name));
CREATE TABLE members (
    project INTEGER, part TEXT, name TEXT, member, PRIMARY KEY (project, part, name, member)) WITHOUT ROWID;
CREATE TABLE added_members (  -- after a checkpoint
    project INTEGER, checkpoint INTEGER, part TEXT, name TEXT, member,
    PRIMARY KEY (project, checkpoint, part, name, member)) WITHOUT ROWID;
CREATE TABLE file_texts (  -- `stored_texts.py` has the form of `base` and `text`, and of a change's `hunks`
    project INTEGER, resource INTEGER, step INTEGER, changed INTEGER, written INTEGER, has_text INTEGER,
    base INTEGER, text BLOB, PRIMARY KEY (resource, step));
CREATE INDEX file_texts_changed ON file_texts (resource, step) WHERE changed;
CREATE INDEX file_texts_in_order ON file_texts (project, written, resource);
CREATE TABLE resources (project INTEGER, key INTEGER PRIMARY KEY, name TEXT, kind TEXT, language TEXT, stem TEXT);
CREATE INDEX resources_by_stem ON resources (project, stem) WHERE stem NOT NULL;
CREATE INDEX resources_in_order ON resources (project, key);
CREATE INDEX resources_by_name ON resources (project, kind, name);
CREATE INDEX resources_of_topics ON resources (project, name) WHERE kind = 'record' AND name NOT GLOB '*[0-9]*';
CREATE TABLE awaited (project INTEGER, step INTEGER, cause TEXT, kind TEXT, evidence TEXT);  -- not in the project then
CREATE INDEX awaited_by_cause ON awaited (cause);
CREATE INDEX awaited_in_order ON awaited (project, step);
CREATE TABLE problems (project INTEGER, key INTEGER PRIMARY KEY, text TEXT);
CREATE INDEX problems_in_order ON problems (project, key);
CREATE TABLE showings (project INTEGER, step INTEGER, problem INTEGER, PRIMARY KEY (step, problem)) WITHOUT ROWID;
CREATE INDEX showings_by_problem ON showings (problem, step);
CREATE INDEX showings_in_order ON showings (project, step);
CREATE TABLE changes (
    project INTEGER, key INTEGER PRIMARY KEY, resource INTEGER, step INTEGER, since INTEGER, noticed INTEGER,
    how TEXT, note TEXT, undoes TEXT, carries TEXT, hunks);
CREATE INDEX changes_by_resource ON changes (resource, since);
CREATE INDEX changes_by_key ON changes (project, key);
CREATE INDEX changes_in_order ON changes (project, since, resource);
CREATE TABLE first_states (  -- how a resource was when first used; every other state is in `changes`
    project INTEGER, key INTEGER PRIMARY KEY, resource INTEGER, noticed INTEGER);
CREATE TABLE uses (project INTEGER, step INTEGER, state INTEGER, resource INTEGER, PRIMARY KEY (step, state)) WITHOUT ROWID;
CREATE INDEX uses_by_resource ON uses (resource);
CREATE TABLE dependencies (
    project INTEGER, source INTEGER, via TEXT, target INTEGER, added INTEGER,
    PRIMARY KEY (source, via, target)) WITHOUT ROWID;
CREATE TABLE referrers (  -- the sources that gained a dependency
    project INTEGER, written INTEGER, resource INTEGER, PRIMARY KEY (written, resource)) WITHOUT ROWID;
CREATE TABLE fixes (project INTEGER, step INTEGER, problem INTEGER, added INTEGER);
CREATE INDEX fixes_in_order ON fixes (added);
CREATE TABLE causes (  -- `project` is the target's. The source's is given only if it is another.
    project INTEGER, source INTEGER, target INTEGER, kind TEXT, evidence TEXT, added INTEGER, source_project INTEGER);
CREATE INDEX causes_by_target ON causes (target);
CREATE INDEX causes_by_source ON causes (source);
CREATE INDEX causes_in_order ON causes (added);
CREATE INDEX causes_proven ON causes (target) WHERE kind = 'proven';
CREATE TABLE traced_files (  -- the files that a proof's rerun of a step opened
    step INTEGER, file INTEGER, functions TEXT, recorded TEXT, PRIMARY KEY (step, file)) WITHOUT ROWID;
