-- A cluster's tables, created by its first node. Any change here or in functions.sql raises
-- SCHEMA_FORMAT, and any change here also needs an upgrade script.

DO $$ BEGIN
    IF to_regnamespace('belfry') IS NULL THEN
        CREATE SCHEMA belfry;
    END IF;
END $$;

-- Never 0.
CREATE FUNCTION belfry.random_stamp(previous bigint) RETURNS bigint LANGUAGE sql AS $$
    SELECT hashtextextended(gen_random_uuid()::text, previous) | 1
$$;

CREATE FUNCTION belfry.now_ms() RETURNS bigint LANGUAGE sql AS $$
    SELECT (date_part('epoch', clock_timestamp()) * 1000)::bigint
$$;

-- One row, whose lock puts appends in order. It is never updated: while an application keeps a
-- transaction open, old versions of a row cannot be removed, and would slow every read of it.
CREATE TABLE belfry.cluster (
    schema_format bigint NOT NULL,
    store_format bigint NOT NULL,
    id bigint NOT NULL DEFAULT belfry.random_stamp(0)
);

---- The outbox

CREATE TABLE belfry.outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text,
    notification text,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- An outbox id is unique only among the waiting rows, since its sequence can restart.

-- What has left the outbox for the log, where it may yet be refused. Trimmed with the log.
CREATE TABLE belfry.taken (
    LIKE belfry.outbox,
    position bigint NOT NULL,
    PRIMARY KEY (position, id)
);

CREATE TABLE belfry.rejects (
    LIKE belfry.outbox,
    code text NOT NULL,
    reason text NOT NULL,
    rejected_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (id, rejected_at)
);

---- The log

-- Positions have no gaps. Trimming leaves at least the last row, which is the head.
CREATE TABLE belfry.log (
    position bigint PRIMARY KEY,
    stamp bigint NOT NULL, -- random and chained: equal stamps mean equal histories up to here
    token bigint NOT NULL UNIQUE, -- chosen by the sender, so that it can send again
    time_ms bigint NOT NULL, -- goes back only when the clock does by over a minute
    total_bytes bigint NOT NULL, -- of the log so far, trimmed rows included
    commands bytea NOT NULL
);
ALTER TABLE belfry.log ALTER commands SET STORAGE EXTERNAL;

INSERT INTO belfry.log VALUES (0, belfry.random_stamp(0), 0, belfry.now_ms(), 0, '');

---- Snapshots

-- One is complete, which is the one with a position. Any others are being written, or abandoned.
CREATE TABLE belfry.snapshots (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    position bigint,
    stamp bigint,
    chunks bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0,
    touched_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE belfry.chunks (
    snapshot bigint REFERENCES belfry.snapshots ON DELETE CASCADE,
    number bigint,
    records bytea NOT NULL,
    PRIMARY KEY (snapshot, number)
);
ALTER TABLE belfry.chunks ALTER records SET STORAGE EXTERNAL;

INSERT INTO belfry.snapshots (position, stamp) SELECT position, stamp FROM belfry.log;

---- Nodes

-- A node is registered from its start until it stops cleanly, and is running for as long as its
-- session holds the advisory lock on its id. Of each secret there are salted hashes: of the one in
-- use, then of an old one that is still accepted.
CREATE TABLE belfry.nodes (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    max_age_ms bigint NOT NULL,
    max_count bigint NOT NULL,
    admin_keys text[] NOT NULL,
    token_secrets text[] NOT NULL,
    connected_at timestamptz NOT NULL DEFAULT now()
);

-- The settings with which a node was rejected. A node that keeps retrying with them must not be
-- accepted merely because it is first after all others have stopped.
CREATE TABLE belfry.rejected_settings (
    settings text PRIMARY KEY, -- see belfry.encode_settings
    setting text NOT NULL -- the name of the one that differed
);
