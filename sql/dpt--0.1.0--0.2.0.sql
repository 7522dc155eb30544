\echo Use "ALTER EXTENSION dpt UPDATE" to load this file. \quit

-- Drops a function whose signature has changed, and gives its owner and grants to the new one.
CREATE PROCEDURE dpt_private.replace_function(former regprocedure, successor regprocedure)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    was pg_proc := (SELECT p FROM pg_proc p WHERE oid = former);
    privilege record;
BEGIN
    EXECUTE format('ALTER FUNCTION %s OWNER TO %s', successor, was.proowner::regrole);
    IF was.proacl IS DISTINCT FROM (SELECT proacl FROM pg_proc WHERE oid = successor) THEN
        PERFORM dpt_private.revoke_from_others('FUNCTION ' || successor, proowner,
                                               coalesce(proacl, acldefault('f', proowner)))
        FROM pg_proc WHERE oid = successor;
        FOR privilege IN
            SELECT * FROM aclexplode(coalesce(was.proacl, acldefault('f', was.proowner)))
        LOOP
            EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s %s', successor,
                CASE privilege.grantee WHEN 0 THEN 'PUBLIC' ELSE privilege.grantee::regrole::text END,
                CASE WHEN privilege.is_grantable THEN 'WITH GRANT OPTION' END);
        END LOOP;
        -- pg_dump leaves out the grants that count as the extension's own, and these are the user's.
        DELETE FROM pg_init_privs WHERE (classoid, objoid) = ('pg_proc'::regclass, successor);
        DELETE FROM pg_shdepend
        WHERE (classid, objid, deptype) = ('pg_proc'::regclass, successor, 'i')
          AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
    END IF;
    EXECUTE format('DROP FUNCTION %s', former);
END
$$;

-- Storage ---------------------------------------------------------------------------------------

-- Versions share their bytes: a part is a list of blocks, and a model stores each distinct block
-- once. The table of chunks keeps the parts that release 0.1.0 wrote.
CREATE TABLE dpt_private.parts (
    model    text COLLATE "C",
    version  integer,
    part     text COLLATE "C",
    bytes    bigint NOT NULL,
    checksum bigint NOT NULL,
    blocks   bigint[] NOT NULL,
    PRIMARY KEY (model, version, part)
);

CREATE TABLE dpt_private.blocks (
    model text COLLATE "C",
    -- Holds the data's length and checksum.
    block bigint,
    data  bytea NOT NULL,
    PRIMARY KEY (model, block)
);
ALTER TABLE dpt_private.blocks ALTER data SET STORAGE EXTERNAL;

SELECT pg_catalog.pg_extension_config_dump(oid::regclass, ''),
       dpt_private.revoke_from_others(oid::regclass::text, relowner, relacl)
FROM pg_catalog.pg_class
WHERE oid IN ('dpt_private.parts'::regclass::oid, 'dpt_private.blocks'::regclass::oid);

CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.parts
EXECUTE FUNCTION dpt_private.require_owner();
CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.blocks
EXECUTE FUNCTION dpt_private.require_owner();

CREATE OR REPLACE VIEW dpt_versions WITH (security_barrier) AS
SELECT model, v.version, CASE WHEN interrupted THEN 'failed' ELSE v.state END AS state,
       v.version IS NOT DISTINCT FROM m.active_version AS active,
       v.stage, v.target, v.behaviors, v.users, v.items, v.events, v.options, v.device,
       (SELECT sum(bytes)::bigint
        FROM (SELECT model, version, bytes FROM dpt_private.parts UNION ALL
              SELECT model, version, part_bytes FROM dpt_private.chunks WHERE chunk = 0) p
        WHERE (p.model, p.version) = (v.model, v.version)) AS bytes,
       v.started_at, v.finished_at,
       -- An error can quote the source's rows, which a granted role may have no right to see.
       CASE WHEN interrupted OR (v.state = 'failed' AND v.error IS NULL)
            THEN 'the run was interrupted: its process or the server stopped'
            WHEN dpt_private.access(m.guard) = 'owner' THEN v.error END AS error
FROM dpt_private.versions v
JOIN dpt_private.models m USING (model),
LATERAL (SELECT v.state = 'running' AND dpt_private.interrupted(model, v.version)) s (interrupted)
WHERE dpt_private.access(m.guard) IS NOT NULL;

-- The library makes the guards, without firing event triggers.
DROP FUNCTION dpt_private.create_guard;

-- Sources and privileges ------------------------------------------------------------------------

-- The owner at the last dpt_define, by name, so that a restore without owners shows. It is empty
-- after restoring a dump of 0.1.0.
ALTER TABLE dpt_private.models ADD defined_by text NOT NULL DEFAULT '';
UPDATE dpt_private.models SET defined_by = pg_catalog.pg_get_userbyid(guard.relowner)
FROM pg_catalog.pg_class guard
WHERE guard.relname = models.guard::name AND guard.relnamespace = 'dpt_private'::regnamespace::oid;

-- Versions --------------------------------------------------------------------------------------

-- Nothing reads this column, but dumps of 0.1.0 name it.
ALTER TABLE dpt_private.versions ALTER COLUMN preset_revision SET DEFAULT 1;

ALTER TABLE dpt_private.versions
    ADD pinned boolean NOT NULL DEFAULT false,
    -- For a refreshed version, the trained one that it goes back to.
    ADD refresh_of integer,
    ADD catalog_items bigint,
    -- What dpt_private.definition gave when the events were read. Release 0.1.0 left it NULL.
    ADD definition jsonb;

CREATE FUNCTION dpt_private.definition(model text, options jsonb) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT jsonb_build_array(source_schema, source_name, user_column, item_column, behavior_column,
                         time_column, target, $2 -> 'window', $2 -> 'behaviors',
                         (SELECT ARRAY[c.source_schema, c.source_name, c.item_column]
                          FROM dpt_private.catalogs c WHERE c.model = $1))
FROM dpt_private.models WHERE model = $1
$$;
COMMENT ON FUNCTION dpt_private.definition IS 'all that decides which rows a run reads';

REVOKE EXECUTE ON FUNCTION dpt_private.definition FROM PUBLIC;

CREATE FUNCTION dpt_refresh(model text, wait boolean DEFAULT true) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_refresh IS 'brings the active version up to date without training, and returns the number of the result';

REVOKE EXECUTE ON FUNCTION dpt_refresh FROM PUBLIC;

CREATE VIEW dpt_refreshes WITH (security_barrier) AS
SELECT model, version, refresh_of AS trained_version
FROM dpt_private.versions JOIN dpt_private.models USING (model)
WHERE refresh_of IS NOT NULL AND dpt_private.access(guard) IS NOT NULL;
COMMENT ON VIEW dpt_refreshes IS 'the versions that dpt_refresh made, each with the trained one that it goes back to';

GRANT SELECT ON dpt_refreshes TO PUBLIC;

CREATE FUNCTION dpt_pin(model text, version integer, pinned boolean DEFAULT true) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_pin IS 'keeps a finished version whatever dpt.keep_versions says, or releases it';

CREATE VIEW dpt_pins WITH (security_barrier) AS
SELECT model, version
FROM dpt_private.versions JOIN dpt_private.models USING (model)
WHERE pinned AND dpt_private.access(guard) IS NOT NULL;
COMMENT ON VIEW dpt_pins IS 'the versions that dpt_pin keeps';

GRANT SELECT ON dpt_pins TO PUBLIC;

-- Backtests -------------------------------------------------------------------------------------

-- Its rows outlive their versions, and go with the model.
CREATE TABLE dpt_private.backtests (
    model      text COLLATE "C",
    version    integer,
    trained_at timestamptz NOT NULL,
    task       text,
    method     text,
    users      integer NOT NULL,
    hit_rate   double precision NOT NULL,
    ndcg       double precision NOT NULL,
    -- Half the width of the 95% confidence interval of ndcg.
    margin     double precision NOT NULL,
    -- NULL for an inner product, which often trails the baselines, so the gate ignores its scores.
    definition jsonb,
    PRIMARY KEY (model, version, task, method)
);
SELECT pg_catalog.pg_extension_config_dump('dpt_private.backtests', '');
SELECT dpt_private.revoke_from_others('dpt_private.backtests'::text, relowner, relacl)
FROM pg_catalog.pg_class WHERE oid = 'dpt_private.backtests'::regclass::oid;

CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.backtests
EXECUTE FUNCTION dpt_private.require_owner();

CREATE VIEW dpt_backtests WITH (security_barrier) AS
SELECT model, version, trained_at, task, method, users, hit_rate, ndcg, margin
FROM dpt_private.backtests JOIN dpt_private.models USING (model)
WHERE dpt_private.access(guard) IS NOT NULL;
COMMENT ON VIEW dpt_backtests IS 'how each training scored on its newest events, beside baselines';

GRANT SELECT ON dpt_backtests TO PUBLIC;

COMMENT ON VIEW dpt_metrics IS 'how the default call scored on the newest events, beside two baselines';

-- The gate. Each share below trades missed faults against false alarms, and lies well beyond the
-- swing of a healthy shop from one run to the next. A model with no active version passes.
CREATE FUNCTION dpt_private.objection(model text, version integer) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
WITH new AS (
    SELECT * FROM dpt_private.versions WHERE (model, version) = ($1, $2)
), active AS (
    SELECT v.*, coalesce(v.definition, dpt_private.definition($1, v.options)) = new.definition AS alike
    FROM dpt_private.versions v JOIN dpt_private.models m USING (model), new
    WHERE m.model = $1 AND v.version = m.active_version
), collapse AS (
    SELECT format('it has %s %s, and version %s has %s', now, what, active.version, before)
    -- A refresh counts repeated rows once, and checks its events itself.
    FROM new, active, LATERAL (VALUES ('events', new.events,
                                       CASE WHEN new.refresh_of IS NULL THEN active.events END),
                                      ('users', new.users, active.users),
                                      ('items', new.items, active.items),
                                      ('items in its catalog', new.catalog_items, active.catalog_items)
                              ) c (what, now, before)
    -- A window empties when a sale leaves it.
    WHERE alike AND now < before * CASE WHEN new.options ->> 'window' IS NULL THEN 0.5 ELSE 0.25 END
), scores AS (
    SELECT own.*, best.method AS baseline, best.ndcg AS baseline_ndcg, best.margin AS baseline_margin
    FROM dpt_private.backtests own
    LEFT JOIN LATERAL (SELECT * FROM dpt_private.backtests b
                       WHERE (b.model, b.version, b.task) = (own.model, own.version, own.task)
                         AND b.method <> 'dpt'
                       ORDER BY b.ndcg DESC LIMIT 1) best ON true
    WHERE (own.model, own.task, own.method) = ($1, 'for you', 'dpt') AND own.definition IS NOT NULL
), usual AS (
    -- Medians, so that neither a lucky period nor a run that was held back sets the standard.
    SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY ndcg) AS ndcg,
           percentile_disc(0.5) WITHIN GROUP (ORDER BY ndcg - margin) AS at_least,
           percentile_disc(0.5) WITHIN GROUP (ORDER BY ndcg / nullif(baseline_ndcg, 0)) AS lift
    FROM (SELECT s.* FROM scores s, new, active
          WHERE s.version <= active.version AND s.definition = new.definition
          ORDER BY s.version DESC LIMIT 7) recent
), below_baseline AS (
    SELECT format('its NDCG is %s, and that of the baseline "%s" is %s',
                  round(s.ndcg::numeric, 4), baseline, round(baseline_ndcg::numeric, 4))
    FROM scores s, usual, active
    -- Where a baseline has always won, the versions that served set the standard.
    WHERE s.version = $2
      AND s.ndcg + s.margin < 0.8 * least(lift, 1) * (baseline_ndcg - baseline_margin)
), below_usual AS (
    SELECT format('its NDCG is %s, and that of recent versions was about %s',
                  round(s.ndcg::numeric, 4), round(usual.ndcg::numeric, 4))
    FROM scores s, usual
    -- The scores of a healthy shop can fall severalfold when a best seller's run ends.
    WHERE s.version = $2 AND s.ndcg + s.margin < 0.2 * at_least
)
SELECT string_agg(reason, '; ')
FROM (TABLE collapse UNION ALL TABLE below_baseline UNION ALL TABLE below_usual) r (reason)
$$;
COMMENT ON FUNCTION dpt_private.objection IS 'why a finished version should not replace the active one, or NULL';

REVOKE EXECUTE ON FUNCTION dpt_private.objection FROM PUBLIC;

-- The catalog -----------------------------------------------------------------------------------

-- src/pg/catalog/definition.c knows the order of the columns. The source is named as in `models`.
CREATE TABLE dpt_private.catalogs (
    model          text COLLATE "C" PRIMARY KEY,
    source_schema  text NOT NULL,
    source_name    text NOT NULL,
    source_oid     oid NOT NULL,
    source_oid_era bigint NOT NULL,
    item_column    text NOT NULL,
    -- NULL means every column of a usable type.
    features       text[],
    -- An item is in stock when all of these columns are true.
    available      text[] NOT NULL
);
SELECT pg_catalog.pg_extension_config_dump('dpt_private.catalogs', '');
SELECT dpt_private.revoke_from_others('dpt_private.catalogs', relowner, relacl)
FROM pg_class WHERE oid = 'dpt_private.catalogs'::regclass::oid;
CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.catalogs
EXECUTE FUNCTION dpt_private.require_owner();

CREATE FUNCTION dpt_catalog(model text, source regclass, item_column text DEFAULT NULL,
    features text[] DEFAULT NULL, available text DEFAULT NULL)
RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_catalog IS 'attaches a table of products to a model; a NULL source detaches it';

-- Serving ---------------------------------------------------------------------------------------

DO $do$
DECLARE
    id text;
BEGIN
    FOREACH id IN ARRAY ARRAY['bigint', 'uuid', 'text'] LOOP
        EXECUTE pg_catalog.format($forms$

CREATE FUNCTION dpt_recommend(user_id %1$s, k integer DEFAULT 10, model text DEFAULT NULL,
    among %1$s[] DEFAULT NULL, exclude %1$s[] DEFAULT NULL, exclude_behaviors text[] DEFAULT NULL,
    version integer DEFAULT NULL, basket %1$s[] DEFAULT NULL, among_behaviors text[] DEFAULT NULL,
    filter jsonb DEFAULT NULL, max_per jsonb DEFAULT NULL, boost jsonb DEFAULT NULL,
    skip integer DEFAULT 0, at timestamptz DEFAULT NULL)
RETURNS TABLE (rank integer, item_id %1$s, score real, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 5000 ROWS 10 SUPPORT dpt_private.estimate_rows;
COMMENT ON FUNCTION %2$s IS 'the k items that a user is most likely to buy';
CALL dpt_private.replace_function(
    'dpt_recommend(%1$s, integer, text, %1$s[], %1$s[], text[], integer)', %2$L);

CREATE FUNCTION dpt_similar(item_id %1$s, k integer DEFAULT 10, model text DEFAULT NULL,
    among %1$s[] DEFAULT NULL, exclude %1$s[] DEFAULT NULL, version integer DEFAULT NULL,
    filter jsonb DEFAULT NULL, max_per jsonb DEFAULT NULL, boost jsonb DEFAULT NULL,
    skip integer DEFAULT 0)
RETURNS TABLE (rank integer, item_id %1$s, score real, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 5000 ROWS 10 SUPPORT dpt_private.estimate_rows;
COMMENT ON FUNCTION %3$s IS 'the k items most like a given one';
CALL dpt_private.replace_function('dpt_similar(%1$s, integer, text, %1$s[], %1$s[], integer)', %3$L);

CREATE FUNCTION dpt_audience(item_id %1$s, k integer DEFAULT 100, model text DEFAULT NULL,
    exclude_behaviors text[] DEFAULT NULL, version integer DEFAULT NULL)
RETURNS TABLE (rank integer, user_id %1$s, score real)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 1000000 ROWS 100 SUPPORT dpt_private.estimate_rows;
COMMENT ON FUNCTION dpt_audience(%1$s, integer, text, text[], integer)
IS 'the k users who are most likely to buy an item';

        $forms$, id,
        pg_catalog.format('dpt_recommend(%1$s, integer, text, %1$s[], %1$s[], text[], integer,'
                          ' %1$s[], text[], jsonb, jsonb, jsonb, integer, timestamptz)', id),
        pg_catalog.format('dpt_similar(%1$s, integer, text, %1$s[], %1$s[], integer,'
                          ' jsonb, jsonb, jsonb, integer)', id));
    END LOOP;
END
$do$;

-- The ids of `among` may have any type, since no other argument could choose between forms.
CREATE FUNCTION dpt_evaluate(model text, test regclass, k integer DEFAULT 10,
    negatives integer DEFAULT NULL, exclude_behaviors text[] DEFAULT NULL,
    version integer DEFAULT NULL, among anycompatiblearray DEFAULT NULL::text[])
RETURNS TABLE (method text, users bigint, hit_rate double precision, ndcg double precision,
    coverage double precision)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE ROWS 3;
CALL dpt_private.replace_function('dpt_evaluate(text, regclass, integer, integer, text[], integer)',
    'dpt_evaluate(text, regclass, integer, integer, text[], integer, anycompatiblearray)');
COMMENT ON FUNCTION dpt_evaluate IS 'scores a model and two baselines on a table of held-out purchases';

DROP PROCEDURE dpt_private.replace_function;
