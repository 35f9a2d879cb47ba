CREATE TABLE machines (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE,
    definition TEXT NOT NULL          -- JSON
) STRICT;

CREATE TABLE problems (
    id         INTEGER PRIMARY KEY,
    summary    TEXT NOT NULL UNIQUE,  -- names only what differs from a plain product
    definition TEXT NOT NULL,         -- JSON
    name       TEXT,                  -- from the latest workload that had it
    named_ms   INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Everything that changes which config is best.
CREATE TABLE cases (
    id         INTEGER PRIMARY KEY,
    problem_id INTEGER NOT NULL REFERENCES problems,
    machine_id INTEGER NOT NULL REFERENCES machines,
    isa        TEXT NOT NULL,
    threads    INTEGER NOT NULL,
    cache      TEXT NOT NULL,
    UNIQUE (problem_id, machine_id, isa, threads, cache)
) STRICT;

CREATE TABLE runs (
    id         INTEGER PRIMARY KEY,
    token      TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(16)))), -- unique among databases
    started_ms INTEGER NOT NULL,
    version    TEXT NOT NULL,
    strategy   TEXT NOT NULL,
    seed       TEXT NOT NULL
) STRICT;

CREATE TABLE trials (
    id             INTEGER PRIMARY KEY,
    case_id        INTEGER NOT NULL REFERENCES cases,
    run_id         INTEGER NOT NULL REFERENCES runs,
    made_ms        INTEGER NOT NULL,
    config         TEXT NOT NULL,     -- JSON, without the knobs that have their neutral values
    code_hash      INTEGER NOT NULL,
    generator      INTEGER NOT NULL,
    seconds        REAL,
    samples        INTEGER,
    ratio          REAL,
    reference_hash INTEGER,
    status         TEXT NOT NULL,
    detail         TEXT NOT NULL,
    stale          INTEGER NOT NULL DEFAULT 0 -- a later run found that the config gives other code
) STRICT;

CREATE INDEX trials_by_case ON trials (case_id);

-- The best config that each run knew for a case.
CREATE TABLE claims (
    case_id         INTEGER NOT NULL REFERENCES cases,
    run_id          INTEGER NOT NULL REFERENCES runs,
    made_ms         INTEGER NOT NULL, -- rises with each change by its run
    config          TEXT NOT NULL,
    code_hash       INTEGER NOT NULL,
    generator       INTEGER NOT NULL,
    seconds         REAL NOT NULL,
    samples         INTEGER NOT NULL,
    ratio           REAL NOT NULL,
    reference_hash  INTEGER NOT NULL,
    seconds_low     REAL,
    seconds_high    REAL,
    default_seconds REAL,
    peak_flops      REAL,
    read_seconds    REAL,
    retired         INTEGER NOT NULL DEFAULT 0, -- a later run raced it, or it failed a check
    PRIMARY KEY (case_id, run_id)
) STRICT, WITHOUT ROWID;

-- The best claim to each case. A query reads only this, so its time does not grow with the trials.
CREATE TABLE winners (
    case_id         INTEGER PRIMARY KEY REFERENCES cases,
    run_id          INTEGER NOT NULL REFERENCES runs,
    made_ms         INTEGER NOT NULL,
    config          TEXT NOT NULL,
    code_hash       INTEGER NOT NULL,
    generator       INTEGER NOT NULL,
    seconds         REAL NOT NULL,
    samples         INTEGER NOT NULL,
    ratio           REAL NOT NULL,
    reference_hash  INTEGER NOT NULL,
    seconds_low     REAL,
    seconds_high    REAL,
    default_seconds REAL,
    peak_flops      REAL,
    read_seconds    REAL
) STRICT;
