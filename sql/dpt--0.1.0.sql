\echo Use "CREATE EXTENSION dpt" to load this file. \quit

-- Storage ---------------------------------------------------------------------------------------
--
-- Only the extension's C code and views read these tables. src/pg/catalog.h knows the order of
-- their columns. They have no foreign keys, since pg_restore --jobs fills them in any order.

CREATE SCHEMA dpt_private;
COMMENT ON SCHEMA dpt_private IS 'the storage behind the dpt_ functions and views';

CREATE TABLE dpt_private.models (
    model           text COLLATE "C" PRIMARY KEY,
    -- An empty materialized view in this schema, whose owner and privileges are the model's.
    guard           text NOT NULL,
    active_version  integer,
    -- Names, since a regclass would break a restore that leaves the source out.
    source_schema   text NOT NULL,
    source_name     text NOT NULL,
    -- Tells the source from a later table of its name, for as long as oids keep their meaning.
    source_oid      oid NOT NULL,
    source_oid_era  bigint NOT NULL,
    user_column     text NOT NULL,
    item_column     text NOT NULL,
    behavior_column text,
    time_column     text,
    target          text,
    options         jsonb NOT NULL,
    last_version    integer NOT NULL DEFAULT 0,
    -- Of all versions, dropped ones too: a call may go on naming one that a retraining lost.
    behaviors       text[] NOT NULL DEFAULT '{}'
);

CREATE TABLE dpt_private.versions (
    model       text COLLATE "C",
    version     integer,
    -- Random, and renewed whenever the version's parts change.
    cache_id    uuid NOT NULL,
    state       text NOT NULL CHECK (state IN ('running', 'failed', 'draft', 'ready')),
    -- The last stage done; 0 is the graphs.
    stage       integer,
    -- With those that the preset chose.
    options     jsonb NOT NULL,
    preset_revision integer NOT NULL,
    target      text,
    behaviors   text[],
    users       bigint,
    items       bigint,
    events      bigint,
    device      text,
    started_at  timestamptz NOT NULL,
    finished_at timestamptz,
    -- NULL also for a run that failed without recording why.
    error       text,
    PRIMARY KEY (model, version)
);

CREATE TABLE dpt_private.chunks (
    model      text COLLATE "C",
    version    integer,
    part       text COLLATE "C",
    chunk      integer,
    part_bytes bigint NOT NULL,
    checksum   bigint NOT NULL,
    data       bytea NOT NULL,
    PRIMARY KEY (model, version, part, chunk)
);
ALTER TABLE dpt_private.chunks ALTER data SET STORAGE EXTERNAL;

CREATE TABLE dpt_private.metrics (
    model    text COLLATE "C",
    version  integer,
    stage    integer,
    method   text,
    users    integer NOT NULL,
    hit_rate double precision NOT NULL,
    ndcg     double precision NOT NULL,
    PRIMARY KEY (model, version, stage, method)
);

SELECT pg_catalog.pg_extension_config_dump('dpt_private.models', '');
SELECT pg_catalog.pg_extension_config_dump('dpt_private.versions', '');
SELECT pg_catalog.pg_extension_config_dump('dpt_private.chunks', '');
SELECT pg_catalog.pg_extension_config_dump('dpt_private.metrics', '');

-- Members of pg_write_all_data need no privilege to write these tables, whose rows decide what is
-- run and as whom. Row security would keep pg_read_all_data from dumping them.
CREATE FUNCTION dpt_private.require_owner() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = TG_RELID), 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('only dpt may change dpt_private.%s', TG_TABLE_NAME),
            HINT = 'Use the dpt_ functions, and restore dumps as a superuser.';
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION dpt_private.require_owner IS 'refuses writes by other roles than the table''s owner';

CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.models
EXECUTE FUNCTION dpt_private.require_owner();
CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.versions
EXECUTE FUNCTION dpt_private.require_owner();
CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.chunks
EXECUTE FUNCTION dpt_private.require_owner();
CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.metrics
EXECUTE FUNCTION dpt_private.require_owner();

-- Defining and training -------------------------------------------------------------------------

CREATE FUNCTION dpt_define(model text, source regclass, target text DEFAULT NULL,
    user_column text DEFAULT NULL, item_column text DEFAULT NULL,
    behavior_column text DEFAULT NULL, time_column text DEFAULT NULL, options jsonb DEFAULT NULL)
RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_define IS 'creates or replaces the definition of a model on a table of events';

CREATE FUNCTION dpt_train(model text, options jsonb DEFAULT '{}', wait boolean DEFAULT true)
RETURNS integer AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_train IS 'trains a new version of a model, activates it and returns its number';

CREATE FUNCTION dpt_build_graphs(model text, options jsonb DEFAULT '{}')
RETURNS TABLE (graph text, behavior text, nodes bigint, edges bigint)
AS 'MODULE_PATHNAME' LANGUAGE c ROWS 8;
COMMENT ON FUNCTION dpt_build_graphs IS 'starts a draft version: reads the events and builds the relation graphs';

CREATE FUNCTION dpt_train_stage(model text, stage integer, options jsonb DEFAULT '{}')
RETURNS integer AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_train_stage IS 'runs or repeats stage 1, 2 or 3 of the newest version; stage 3 activates';

REVOKE EXECUTE ON FUNCTION dpt_define, dpt_train, dpt_build_graphs, dpt_train_stage FROM PUBLIC;

-- Looking inside --------------------------------------------------------------------------------

CREATE FUNCTION dpt_user_graph(model text, behavior text)
RETURNS TABLE (user_id text, neighbor_id text, weight real)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE ROWS 100000;
COMMENT ON FUNCTION dpt_user_graph IS 'the Jaccard similarities between users, for one behavior';

CREATE FUNCTION dpt_item_graph(model text, behavior text)
RETURNS TABLE (item_id text, next_item_id text, count bigint, weight real)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE ROWS 100000;
COMMENT ON FUNCTION dpt_item_graph IS 'which items follow which, for one behavior';

CREATE FUNCTION dpt_noise(model text)
RETURNS TABLE (user_id text, item_id text, behavior text, probability real, dropped boolean)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE ROWS 100000;
COMMENT ON FUNCTION dpt_noise IS 'how plausible stage 1 found each auxiliary edge, and whether it dropped it';

CREATE FUNCTION dpt_evaluate(model text, test regclass, k integer DEFAULT 10,
    negatives integer DEFAULT NULL, exclude_behaviors text[] DEFAULT NULL,
    version integer DEFAULT NULL)
RETURNS TABLE (method text, users bigint, hit_rate double precision, ndcg double precision,
    coverage double precision)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE ROWS 3;
COMMENT ON FUNCTION dpt_evaluate IS 'scores a model and two baselines on a table of held-out purchases';

CREATE FUNCTION dpt_unpack(embedding bytea) RETURNS real[]
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION dpt_unpack IS 'turns an embedding of dpt_embeddings into an array';

-- Serving ---------------------------------------------------------------------------------------

CREATE FUNCTION dpt_private.estimate_rows(internal) RETURNS internal
AS 'MODULE_PATHNAME', 'dpt_estimate_rows' LANGUAGE c STRICT;
COMMENT ON FUNCTION dpt_private.estimate_rows IS 'tells the planner that a list has k rows';

-- One form for each type of id. A polymorphic one could not take an untyped literal or NULL.
DO $do$
DECLARE
    id text;
BEGIN
    FOREACH id IN ARRAY ARRAY['bigint', 'uuid', 'text'] LOOP
        EXECUTE pg_catalog.format($forms$

CREATE FUNCTION dpt_recommend(user_id %1$s, k integer DEFAULT 10, model text DEFAULT NULL,
    among %1$s[] DEFAULT NULL, exclude %1$s[] DEFAULT NULL, exclude_behaviors text[] DEFAULT NULL,
    version integer DEFAULT NULL)
RETURNS TABLE (rank integer, item_id %1$s, score real, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 5000 ROWS 10 SUPPORT dpt_private.estimate_rows;
COMMENT ON FUNCTION dpt_recommend(%1$s, integer, text, %1$s[], %1$s[], text[], integer)
IS 'the k items that a user is most likely to buy';

CREATE FUNCTION dpt_similar(item_id %1$s, k integer DEFAULT 10, model text DEFAULT NULL,
    among %1$s[] DEFAULT NULL, exclude %1$s[] DEFAULT NULL, version integer DEFAULT NULL)
RETURNS TABLE (rank integer, item_id %1$s, score real, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 5000 ROWS 10 SUPPORT dpt_private.estimate_rows;
COMMENT ON FUNCTION dpt_similar(%1$s, integer, text, %1$s[], %1$s[], integer)
IS 'the k items most like a given one';

CREATE FUNCTION dpt_explain(user_id %1$s, item_id %1$s, model text DEFAULT NULL,
    k integer DEFAULT 10, version integer DEFAULT NULL)
RETURNS TABLE (rank integer, item_id %1$s, behavior text, event_time double precision, gain real)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE COST 5000 ROWS 10;
COMMENT ON FUNCTION dpt_explain(%1$s, %1$s, text, integer, integer)
IS 'the events of a user that most raise the score of an item';

CREATE FUNCTION dpt_forget(model text, user_id %1$s) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_forget(text, %1$s)
IS 'erases a user from every version of a model, and returns how many versions knew the user';

CREATE FUNCTION dpt_forget(model text, user_ids %1$s[]) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_forget(text, %1$s[])
IS 'erases several users at the cost of one, and returns how many versions knew any of them';

        $forms$, id);
    END LOOP;
END
$do$;

-- Operating -------------------------------------------------------------------------------------

CREATE FUNCTION dpt_activate(model text, version integer) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_activate IS 'makes a finished version the one that serves';

CREATE FUNCTION dpt_cancel(model text) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_cancel IS 'stops the training of a model, and returns whether any was running';

CREATE FUNCTION dpt_drop(model text) RETURNS void
AS 'MODULE_PATHNAME', 'dpt_drop_model' LANGUAGE c;
COMMENT ON FUNCTION dpt_drop(text) IS 'removes a model with all its versions';

CREATE FUNCTION dpt_drop(model text, version integer) RETURNS void
AS 'MODULE_PATHNAME', 'dpt_drop_version' LANGUAGE c;
COMMENT ON FUNCTION dpt_drop(text, integer) IS 'removes one version of a model, other than the active one';

CREATE FUNCTION dpt_grant(model text, role text) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_grant IS 'lets a role get recommendations and similar items from a model';

CREATE FUNCTION dpt_revoke(model text, role text) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_revoke IS 'takes back a dpt_grant';

-- Views -----------------------------------------------------------------------------------------
--
-- A view runs its functions with the reader's rights, so each of these checks them itself.

CREATE FUNCTION dpt_private.access(guard text) RETURNS text
AS 'MODULE_PATHNAME', 'dpt_access' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION dpt_private.access IS 'what the current role is to a model: owner, granted or NULL';

CREATE FUNCTION dpt_private.why_not_live(model text) RETURNS text
AS 'MODULE_PATHNAME', 'dpt_why_not_live' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION dpt_private.why_not_live IS 'why a model does not use live events, or NULL when it does';

CREATE FUNCTION dpt_private.interrupted(model text, version integer) RETURNS boolean
AS 'MODULE_PATHNAME', 'dpt_interrupted' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION dpt_private.interrupted IS 'whether a background run ended without recording its end';

CREATE FUNCTION dpt_private.progress()
RETURNS TABLE (model text, version integer, pid integer, phase text, stage integer, step integer,
    steps integer, loss double precision, seconds_left double precision, started_at timestamptz)
AS 'MODULE_PATHNAME', 'dpt_progress_rows' LANGUAGE c ROWS 2;
COMMENT ON FUNCTION dpt_private.progress IS 'the rows of dpt_progress';

CREATE FUNCTION dpt_private.embeddings(model text, version integer)
RETURNS TABLE (kind text, id text, embedding bytea)
AS 'MODULE_PATHNAME', 'dpt_embedding_rows' LANGUAGE c STABLE STRICT ROWS 100000;
COMMENT ON FUNCTION dpt_private.embeddings IS 'the rows of dpt_embeddings for one version';

CREATE VIEW dpt_models WITH (security_barrier) AS
SELECT m.model, guard.relowner::regrole AS owner, m.active_version,
       pg_catalog.format('%I.%I', m.source_schema, m.source_name) AS source,
       coalesce(m.target, v.target) AS target,
       m.user_column, m.item_column, m.behavior_column, m.time_column, m.options,
       dpt_private.why_not_live(m.model) IS NULL AS live,
       dpt_private.why_not_live(m.model) AS why_not_live,
       ARRAY(SELECT CASE grantee WHEN 0::oid THEN 'public' ELSE pg_get_userbyid(grantee)::text END
             FROM aclexplode(guard.relacl) WHERE grantee <> guard.relowner ORDER BY 1) AS granted
FROM dpt_private.models m
LEFT JOIN dpt_private.versions v ON (v.model, v.version) = (m.model, m.active_version)
LEFT JOIN pg_class guard
       ON guard.relname = m.guard::name AND guard.relnamespace = 'dpt_private'::regnamespace::oid
WHERE dpt_private.access(m.guard) IS NOT NULL;
COMMENT ON VIEW dpt_models IS 'the models that the current role owns or was granted';

CREATE VIEW dpt_versions WITH (security_barrier) AS
SELECT model, v.version, CASE WHEN interrupted THEN 'failed' ELSE v.state END AS state,
       v.version IS NOT DISTINCT FROM m.active_version AS active,
       v.stage, v.target, v.behaviors, v.users, v.items, v.events, v.options, v.device,
       (SELECT sum(c.part_bytes)::bigint FROM dpt_private.chunks c
        WHERE (c.model, c.version, c.chunk) = (v.model, v.version, 0)) AS bytes,
       v.started_at, v.finished_at,
       -- An error can quote the source's rows, which a granted role may have no right to see.
       CASE WHEN interrupted OR (v.state = 'failed' AND v.error IS NULL)
            THEN 'the run was interrupted: its process or the server stopped'
            WHEN dpt_private.access(m.guard) = 'owner' THEN v.error END AS error
FROM dpt_private.versions v
JOIN dpt_private.models m USING (model),
LATERAL (SELECT v.state = 'running' AND dpt_private.interrupted(model, v.version)) s (interrupted)
WHERE dpt_private.access(m.guard) IS NOT NULL;
COMMENT ON VIEW dpt_versions IS 'the versions of each model: running, failed, draft or ready';

CREATE VIEW dpt_metrics WITH (security_barrier) AS
SELECT model, version, stage, method, users, hit_rate, ndcg
FROM dpt_private.metrics JOIN dpt_private.models USING (model)
WHERE dpt_private.access(guard) IS NOT NULL;
COMMENT ON VIEW dpt_metrics IS 'validation scores at k = 10 after each stage, beside two baselines';

CREATE VIEW dpt_progress AS
SELECT model, version, pid, phase, stage, step, steps, loss,
       make_interval(secs => round(seconds_left)) AS time_left, started_at
FROM dpt_private.progress();
COMMENT ON VIEW dpt_progress IS 'the training runs under way in this database';

CREATE VIEW dpt_embeddings WITH (security_barrier) AS
SELECT v.model, v.version, e.kind, e.id, e.embedding, v.active
FROM (SELECT model, version, version IS NOT DISTINCT FROM active_version AS active
      FROM dpt_private.versions JOIN dpt_private.models USING (model)
      WHERE state = 'ready' AND dpt_private.access(guard) = 'owner') v,
LATERAL dpt_private.embeddings(v.model, v.version) e;
COMMENT ON VIEW dpt_embeddings IS 'the vector of each user and item in each finished version; see dpt_unpack';

GRANT SELECT ON dpt_models, dpt_versions, dpt_metrics, dpt_progress, dpt_embeddings TO PUBLIC;

-- Guards ----------------------------------------------------------------------------------------
--
-- A model's owner and grants live on a real database object, so that membership, DROP ROLE,
-- REASSIGN OWNED, DROP OWNED and pg_dump treat them as they treat those of a table. It is a
-- materialized view, the one kind of object that is private by default, also after a restore
-- without privileges, and that can be made to go with the extension.

CREATE FUNCTION dpt_private.revoke_from_others(object text, owner oid, acl aclitem[])
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM aclexplode(acl) WHERE grantee <> owner
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', object, role);
    END LOOP;
END
$$;
COMMENT ON FUNCTION dpt_private.revoke_from_others IS 'undoes what default privileges gave on a new object';

CREATE FUNCTION dpt_private.create_guard(owner oid) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    guard text := 'model_' || replace(gen_random_uuid()::text, '-', '');
    name text := format('dpt_private.%I', guard);
BEGIN
    EXECUTE format('CREATE MATERIALIZED VIEW %s AS SELECT true AS guard WITH NO DATA', name);
    PERFORM dpt_private.revoke_from_others(name, relowner, relacl)
    FROM pg_class WHERE oid = name::regclass;
    EXECUTE format('ALTER MATERIALIZED VIEW %s DEPENDS ON EXTENSION dpt', name);
    EXECUTE format('ALTER MATERIALIZED VIEW %s OWNER TO %s', name, owner::regrole);
    RETURN guard;
END
$$;
COMMENT ON FUNCTION dpt_private.create_guard IS 'makes the object that carries a new model''s owner and grants';

REVOKE EXECUTE
ON FUNCTION dpt_private.require_owner, dpt_private.revoke_from_others, dpt_private.create_guard
FROM PUBLIC;

SELECT dpt_private.revoke_from_others('SCHEMA dpt_private'::text, nspowner, nspacl)
FROM pg_namespace WHERE nspname = 'dpt_private';
SELECT dpt_private.revoke_from_others(oid::regclass::text, relowner, relacl)
FROM pg_class WHERE relnamespace = 'dpt_private'::regnamespace::oid AND relkind = 'r';
