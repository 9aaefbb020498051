-- Upgrades the tables of format 1. It runs in one transaction with functions.sql, while no node is
-- running. Rows of the log and snapshots keep their encoding, which says what format they have.

-- Without these, a node of format 1 that was disconnected can neither register nor append.
DROP FUNCTION belfry.append, belfry.enrol;

ALTER TABLE belfry.taken DROP CONSTRAINT taken_pkey, ADD PRIMARY KEY (position, id);

ALTER TABLE belfry.rejects
    ADD rejected_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    DROP CONSTRAINT rejects_pkey,
    ADD PRIMARY KEY (id, rejected_at);

-- The rows stay, so the node that upgrades must have the settings of the last nodes.
ALTER TABLE belfry.nodes SET LOGGED;

CREATE TABLE belfry.rejected_settings (settings text PRIMARY KEY, setting text NOT NULL);
