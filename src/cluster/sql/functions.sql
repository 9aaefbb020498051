-- A cluster's functions. This script runs when the schema is created and after each upgrade.
--
-- A node changes anything here by one statement that commits by itself. So it holds no lock while
-- PostgreSQL waits for it, and a node that stalls holds nobody up.

---- The outbox

-- It sends no NOTIFY, which would make the application's commits wait for each other. An id can be
-- in use if the sequence has restarted.
CREATE OR REPLACE FUNCTION belfry.publish(notification text, tenant text DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    new_id bigint;
BEGIN
    WHILE new_id IS NULL LOOP
        INSERT INTO belfry.outbox (notification, tenant) VALUES ($1, $2)
        ON CONFLICT DO NOTHING RETURNING id INTO new_id;
    END LOOP;
    RETURN new_id;
END $$;

CREATE OR REPLACE FUNCTION belfry.publish(notification json, tenant text DEFAULT NULL)
RETURNS bigint LANGUAGE sql AS $$ SELECT belfry.publish($1::text, $2) $$;

CREATE OR REPLACE FUNCTION belfry.publish(notification jsonb, tenant text DEFAULT NULL)
RETURNS bigint LANGUAGE sql AS $$ SELECT belfry.publish($1::text, $2) $$;

REVOKE ALL ON FUNCTION belfry.publish(text, text) FROM PUBLIC;

-- Takes [{"id", "position", "code", "reason"}], where the position in the log is 0 for a row that
-- is still in the outbox. Every node comes to the same verdicts; the first one counts.
CREATE OR REPLACE FUNCTION belfry.reject(verdicts text) RETURNS void LANGUAGE sql AS $$
    WITH verdict AS (
        SELECT * FROM json_to_recordset(verdicts::json)
        AS (id bigint, position bigint, code text, reason text)
    ), waiting AS (
        DELETE FROM belfry.outbox AS o USING verdict AS v WHERE v.position = 0 AND o.id = v.id
        RETURNING o.id, tenant, notification, created_at, code, reason
    ), logged AS (
        DELETE FROM belfry.taken AS t USING verdict AS v
        WHERE t.position = v.position AND t.id = v.id
        RETURNING t.id, tenant, notification, created_at, code, reason
    )
    INSERT INTO belfry.rejects (id, tenant, notification, created_at, code, reason)
    TABLE waiting UNION ALL TABLE logged
$$;

---- The log

-- Appends a row and describes it, or gives only the stamp if a row has the token already.
-- It declines, giving nothing, if such a row after `sent_after` may have been trimmed away, or if
-- another node has taken any of `outbox_ids`.
--
-- Locking the row writes to the WAL. So even when the token is found, the commit waits until the
-- synchronous standbys have it.
CREATE OR REPLACE FUNCTION belfry.append_batch(
    new_token bigint, new_commands bytea, sent_after bigint, outbox_ids bigint[],
    OUT new_stamp bigint, OUT new_position bigint, OUT new_time_ms bigint,
    OUT previous_stamp bigint)
LANGUAGE plpgsql AS $$
DECLARE
    head record;
    locked int;
BEGIN
    PERFORM FROM belfry.cluster FOR UPDATE;
    SELECT stamp INTO new_stamp FROM belfry.log WHERE token = new_token;
    IF FOUND OR (SELECT min(position) FROM belfry.log) > sent_after THEN
        RETURN;
    END IF;
    SELECT position, stamp, time_ms, total_bytes INTO STRICT head
    FROM belfry.log ORDER BY position DESC LIMIT 1;

    IF cardinality(outbox_ids) > 0 THEN
        -- Waiting for a row that someone else has locked would hold up every write.
        PERFORM FROM belfry.outbox WHERE id = ANY (outbox_ids) FOR UPDATE SKIP LOCKED;
        GET DIAGNOSTICS locked = ROW_COUNT;
        IF locked < cardinality(outbox_ids) THEN
            RETURN;
        END IF;
        WITH moved AS (DELETE FROM belfry.outbox WHERE id = ANY (outbox_ids) RETURNING *)
        INSERT INTO belfry.taken SELECT *, head.position + 1 FROM moved;
    END IF;

    -- A small backward step of the clock is ignored. The bound is CLOCK_TOLERANCE_MS.
    new_time_ms := belfry.now_ms();
    IF head.time_ms - new_time_ms BETWEEN 0 AND 60000 THEN
        new_time_ms := head.time_ms;
    END IF;

    -- A row and its index entries take about 128 bytes beside the commands.
    INSERT INTO belfry.log
    VALUES (head.position + 1, belfry.random_stamp(head.stamp), new_token, new_time_ms,
            head.total_bytes + 128 + length(new_commands), new_commands)
    RETURNING stamp, position INTO new_stamp, new_position;
    previous_stamp := head.stamp;
    NOTIFY belfry;
END $$;

---- Snapshots

-- Returns the absolute distance from now, so that a time written while the clock was ahead
-- blocks nothing.
CREATE OR REPLACE FUNCTION belfry.get_offset_seconds(instant timestamptz)
RETURNS double precision LANGUAGE sql AS $$ SELECT abs(date_part('epoch', now() - instant)) $$;

-- Gives the id of a new snapshot if one is due at a position and no node is writing one.
-- The daily one lets erased data leave the log of a quiet cluster.
CREATE OR REPLACE FUNCTION belfry.snapshot_begin(at_position bigint, least_bytes bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    last belfry.snapshots;
    grown bigint;
    id_sequence regclass := pg_get_serial_sequence('belfry.snapshots', 'id');
    new_id bigint;
BEGIN
    IF NOT pg_try_advisory_xact_lock('belfry.snapshots'::regclass::int, 0) THEN
        RETURN NULL;
    END IF;
    SELECT * INTO STRICT last FROM belfry.snapshots WHERE position IS NOT NULL;
    grown := (SELECT total_bytes FROM belfry.log WHERE position = at_position) -
             (SELECT total_bytes FROM belfry.log WHERE position = last.position);
    IF (grown >= greatest(least_bytes, last.bytes / 2) OR
        (grown >= 0 AND belfry.get_offset_seconds(last.touched_at) > 86400 AND
         (SELECT min(position) FROM belfry.log) < at_position))
       -- A writer is silent while it copies its store, which takes longer for a large one.
       AND NOT EXISTS (SELECT FROM belfry.snapshots WHERE position IS NULL AND
                       belfry.get_offset_seconds(touched_at) < 10 + last.bytes / 50e6)
    THEN
        -- Ids must rise even if the sequence has restarted, as after logical replication.
        new_id := setval(id_sequence, greatest(nextval(id_sequence),
                                               (SELECT max(id) + 1 FROM belfry.snapshots)));
        DELETE FROM belfry.snapshots
        WHERE position IS NULL AND belfry.get_offset_seconds(touched_at) > 3600;
        INSERT INTO belfry.snapshots (id) OVERRIDING SYSTEM VALUE VALUES (new_id);
    END IF;
    RETURN new_id;
END $$;

CREATE OR REPLACE FUNCTION belfry.snapshot_add(to_id bigint, new_records bytea) RETURNS void
LANGUAGE sql AS $$
    WITH grown AS (
        UPDATE belfry.snapshots
        SET chunks = chunks + 1, bytes = bytes + length(new_records), touched_at = now()
        WHERE id = to_id RETURNING chunks
    )
    INSERT INTO belfry.chunks VALUES (to_id, (SELECT chunks - 1 FROM grown), new_records)
$$;

-- Makes a snapshot the complete one, unless it is outdated or of another history. The log is
-- trimmed only up to the snapshot that it replaces, so a node that lags a little can go on.
CREATE OR REPLACE FUNCTION belfry.snapshot_finish(
    new_id bigint, new_position bigint, new_stamp bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    last belfry.snapshots;
BEGIN
    PERFORM pg_advisory_xact_lock('belfry.snapshots'::regclass::int, 0);
    SELECT * INTO STRICT last FROM belfry.snapshots WHERE position IS NOT NULL;
    UPDATE belfry.snapshots SET position = new_position, stamp = new_stamp, touched_at = now()
    WHERE id = new_id AND new_position >= last.position AND
          new_stamp = (SELECT stamp FROM belfry.log WHERE position = new_position);
    IF NOT FOUND THEN
        DELETE FROM belfry.snapshots WHERE id = new_id;
        RETURN;
    END IF;
    DELETE FROM belfry.snapshots WHERE id < new_id OR id = last.id;
    DELETE FROM belfry.log WHERE position < last.position;
    DELETE FROM belfry.taken WHERE position <= last.position;
END $$;

---- Nodes
--
-- These commits do not wait for a synchronous standby, so that a node can start and serve reads
-- while the standby is unavailable. A node registers again whenever it reconnects.

-- Whether each of two nodes accepts the secret that the other uses.
CREATE OR REPLACE FUNCTION belfry.agree(one text[], other text[]) RETURNS boolean LANGUAGE sql AS $$
    SELECT one[1] = ANY (other) AND other[1] = ANY (one)
$$;

CREATE OR REPLACE FUNCTION belfry.encode_settings(
    max_age_ms bigint, max_count bigint, admin_keys text[], token_secrets text[])
RETURNS text LANGUAGE sql AS $$ SELECT concat_ws(' ', $1, $2, $3, $4) $$;

-- Registers this session as a node and returns its id, replacing the registration `previous_id`.
-- If the settings conflict, returns instead the setting, and as `source` one of:
--
--   running        the node `other_node_name`, which is connected
--   disconnected   the node `other_node_name`, which did not stop cleanly and may reconnect
--   rejected       belfry.rejected_settings, if no node is registered
--
-- `retention_confirmed` overrides the last two for retention. `dry_run` registers nothing.
CREATE OR REPLACE FUNCTION belfry.register_node(
    new_name text, new_max_age_ms bigint, new_max_count bigint, new_admin_keys text[],
    new_token_secrets text[], previous_id bigint, retention_confirmed boolean, dry_run boolean,
    OUT new_id bigint, OUT setting text, OUT source text, OUT other_node_name text)
LANGUAGE plpgsql AS $$
DECLARE
    new_settings text := belfry.encode_settings(new_max_age_ms, new_max_count, new_admin_keys,
                                                new_token_secrets);
BEGIN
    SET LOCAL synchronous_commit = local;
    LOCK TABLE belfry.nodes IN EXCLUSIVE MODE;
    SELECT * INTO setting, source, other_node_name FROM (
        SELECT CASE
                   WHEN NOT belfry.agree(admin_keys, new_admin_keys) THEN 'BELFRY_ADMIN_KEY'
                   WHEN NOT belfry.agree(token_secrets, new_token_secrets)
                       THEN 'BELFRY_TOKEN_SECRET'
                   WHEN max_age_ms <> new_max_age_ms THEN '--max-age'
                   WHEN max_count <> new_max_count THEN '--max-count'
               END,
               CASE WHEN pg_try_advisory_xact_lock(id) THEN 'disconnected' ELSE 'running' END,
               name
        FROM belfry.nodes
        UNION ALL
        SELECT r.setting, 'rejected', NULL FROM belfry.rejected_settings AS r
        WHERE r.settings = new_settings AND NOT EXISTS (SELECT FROM belfry.nodes)
    ) AS c (setting, source, name)
    WHERE c.setting IS NOT NULL AND
          NOT (retention_confirmed AND c.setting LIKE '--max-%' AND c.source <> 'running')
    ORDER BY c.source DESC, c.setting LIMIT 1;
    IF FOUND OR dry_run THEN
        RETURN;
    END IF;

    DELETE FROM belfry.nodes WHERE id = previous_id OR pg_try_advisory_xact_lock(id);
    DELETE FROM belfry.rejected_settings WHERE settings = new_settings;
    new_id := belfry.random_stamp(0);
    PERFORM pg_advisory_lock(new_id);
    INSERT INTO belfry.nodes VALUES (new_id, new_name, new_max_age_ms, new_max_count,
                                     new_admin_keys, new_token_secrets);
END $$;

CREATE OR REPLACE FUNCTION belfry.record_rejection(
    differing_setting text, max_age_ms bigint, max_count bigint, admin_keys text[],
    token_secrets text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL synchronous_commit = local;
    INSERT INTO belfry.rejected_settings
    VALUES (belfry.encode_settings(max_age_ms, max_count, admin_keys, token_secrets),
            differing_setting)
    ON CONFLICT DO NOTHING;
END $$;

CREATE OR REPLACE FUNCTION belfry.unregister_node(node_id bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL synchronous_commit = local;
    DELETE FROM belfry.nodes WHERE id = node_id;
END $$;

-- For operators: forgets the nodes that are not running, and the settings that were rejected.
CREATE OR REPLACE FUNCTION belfry.forget_nodes() RETURNS void LANGUAGE sql AS $$
    DELETE FROM belfry.nodes WHERE pg_try_advisory_xact_lock(id);
    DELETE FROM belfry.rejected_settings;
$$;
