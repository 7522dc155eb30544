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


-- Erasures --------------------------------------------------------------------------------------

-- Who was erased and when. No run reads that user's rows from before then.
CREATE TABLE dpt_private.erasures (
    model        text COLLATE "C",
    -- The start of the SHA-256 of the salt and the id. All rows of a model have the same salt.
    digest       uuid,
    salt         bytea NOT NULL,
    erased_at    timestamptz NOT NULL,
    -- Where the time column holds order numbers, the last one that is erased.
    last_counter double precision,
    PRIMARY KEY (model, digest)
);

-- The byte ranges that each erasure overwrote in a version's parts. Every server applies them to
-- the cache files that it wrote before.
CREATE TABLE dpt_private.edits (
    model   text COLLATE "C",
    version integer,
    -- From 1 to the version's edit_count.
    ordinal integer,
    edits   bytea NOT NULL,
    PRIMARY KEY (model, version, ordinal)
);

ALTER TABLE dpt_private.versions ADD edit_count integer NOT NULL DEFAULT 0;

SELECT pg_catalog.pg_extension_config_dump(oid::regclass, ''),
       dpt_private.revoke_from_others(oid::regclass::text, relowner, relacl)
FROM pg_catalog.pg_class
WHERE oid IN ('dpt_private.erasures'::regclass::oid, 'dpt_private.edits'::regclass::oid);

CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.erasures
EXECUTE FUNCTION dpt_private.require_owner();
CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.edits
EXECUTE FUNCTION dpt_private.require_owner();

-- The gate --------------------------------------------------------------------------------------

CREATE FUNCTION dpt_private.window_fractions(model text, version integer, was_held_back boolean)
RETURNS TABLE (subject text, retained double precision, without_spikes double precision)
AS 'MODULE_PATHNAME', 'dpt_window_fractions' LANGUAGE c ROWS 3;
COMMENT ON FUNCTION dpt_private.window_fractions IS
'the fractions of the active version''s events, users and items that are in another version''s window, and that are in no spike before it';

REVOKE EXECUTE ON FUNCTION dpt_private.window_fractions FROM PUBLIC;

-- Each fraction below trades missed faults against false alarms, and lies well beyond the
-- swing of a healthy shop from one run to the next. A model with no active version passes.
CREATE OR REPLACE FUNCTION dpt_private.objection(model text, version integer) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
WITH new AS (
    SELECT * FROM dpt_private.versions WHERE (model, version) = ($1, $2)
), active AS (
    SELECT active_version AS version FROM dpt_private.models
    WHERE model = $1 AND active_version IS NOT NULL
), counts AS (
    SELECT v.version, v.error, c.*
    FROM dpt_private.versions v, new,
    LATERAL (VALUES ('events', v.events), ('users', v.users), ('items', v.items),
                    ('items in its catalog', v.catalog_items)) c (subject, count)
    WHERE v.model = $1 AND v.state = 'ready' AND v.version <> $2
      AND coalesce(v.definition, dpt_private.definition($1, v.options)) = new.definition
), halved AS (
    SELECT c.subject, c.count, old.count AS active_count, active.version AS active_version,
           new.options ->> 'window' IS NOT NULL AS has_window
    -- A refresh counts repeated rows once, and checks its events itself.
    FROM new, active, counts old,
    LATERAL (VALUES ('events', CASE WHEN new.refresh_of IS NULL THEN new.events END),
                    ('users', new.users), ('items', new.items),
                    ('items in its catalog', new.catalog_items)) c (subject, count)
    WHERE (old.version, old.subject) = (active.version, c.subject) AND c.count < 0.5 * old.count
), window_limits AS MATERIALIZED (
    -- Half of what is still in the window must remain, and a quarter of the whole apart from the
    -- spikes that have left it. After a run was held back, the next needs half of that whole, or a
    -- fault would pass as soon as the window has moved on.
    SELECT f.subject, f.retained,
           greatest(0.5 * f.retained,
                    CASE WHEN was_held_back THEN 0.5 ELSE 0.25 END * f.without_spikes) AS fraction
    FROM (SELECT EXISTS (SELECT FROM counts c, active
                         WHERE c.version > active.version AND c.error IS NOT NULL)
          WHERE EXISTS (SELECT FROM halved WHERE has_window) OFFSET 0) h (was_held_back),
    dpt_private.window_fractions($1, $2, was_held_back) f
), collapse AS (
    SELECT format('it has %s %s, and version %s has %s', count, subject, active_version, active_count)
    FROM halved h LEFT JOIN window_limits USING (subject)
    WHERE count < coalesce(fraction, 0.5) * active_count
      -- A sale can fill a short window, and then only the versions before it show what is normal.
      AND NOT EXISTS (SELECT FROM counts c
                      WHERE retained < 0.25 AND c.subject = h.subject AND c.error IS NULL
                        AND c.version < h.active_version AND h.count >= 0.5 * c.count)
    ORDER BY subject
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

-- The catalog -----------------------------------------------------------------------------------

-- Items with the same value in this column are variants of one product.
ALTER TABLE dpt_private.catalogs ADD COLUMN variant_column text;

CREATE FUNCTION dpt_catalog(model text, source regclass, item_column text DEFAULT NULL,
    features text[] DEFAULT NULL, available text DEFAULT NULL, variant_column text DEFAULT NULL)
RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_catalog(text, regclass, text, text[], text, text) IS
'attaches a table of products to a model; a NULL source detaches it';
CALL dpt_private.replace_function('dpt_catalog(text, regclass, text, text[], text)',
                                  'dpt_catalog(text, regclass, text, text[], text, text)');

-- Parallel queries ------------------------------------------------------------------------------

CREATE FUNCTION dpt_private.load_hooks(internal) RETURNS internal
AS 'MODULE_PATHNAME', 'dpt_load_hooks' LANGUAGE c STRICT;
COMMENT ON FUNCTION dpt_private.load_hooks IS 'loads the library while a call is planned';

ALTER FUNCTION dpt_explain(bigint, bigint, text, integer, integer) SUPPORT dpt_private.load_hooks;
ALTER FUNCTION dpt_explain(uuid, uuid, text, integer, integer) SUPPORT dpt_private.load_hooks;
ALTER FUNCTION dpt_explain(text, text, text, integer, integer) SUPPORT dpt_private.load_hooks;

-- Serving ---------------------------------------------------------------------------------------

-- src/pg/api knows the order of each function's arguments.
DO $do$
DECLARE
    id text;
BEGIN
    FOREACH id IN ARRAY ARRAY['bigint', 'uuid', 'text'] LOOP
        EXECUTE pg_catalog.format($forms$

CREATE FUNCTION dpt_recommend(user_id %1$s, k bigint DEFAULT 10, model text DEFAULT NULL,
    among %1$s[] DEFAULT NULL, exclude %1$s[] DEFAULT NULL, exclude_behaviors text[] DEFAULT NULL,
    version integer DEFAULT NULL, basket %1$s[] DEFAULT NULL, among_behaviors text[] DEFAULT NULL,
    filter jsonb DEFAULT NULL, max_per jsonb DEFAULT NULL, boost jsonb DEFAULT NULL,
    skip bigint DEFAULT 0, at timestamptz DEFAULT NULL, events jsonb DEFAULT NULL,
    context jsonb DEFAULT NULL, pin jsonb DEFAULT NULL, explore real DEFAULT 0)
RETURNS TABLE (rank integer, item_id %1$s, score real, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 5000 ROWS 10 SUPPORT dpt_private.estimate_rows;
COMMENT ON FUNCTION %2$s IS 'the k items that a user is most likely to buy';
CALL dpt_private.replace_function(
    'dpt_recommend(%1$s, integer, text, %1$s[], %1$s[], text[], integer, %1$s[], text[], jsonb,'
    ' jsonb, jsonb, integer, timestamptz)', %2$L);

CREATE FUNCTION dpt_similar(item_id %1$s, k bigint DEFAULT 10, model text DEFAULT NULL,
    among %1$s[] DEFAULT NULL, exclude %1$s[] DEFAULT NULL, version integer DEFAULT NULL,
    filter jsonb DEFAULT NULL, max_per jsonb DEFAULT NULL, boost jsonb DEFAULT NULL,
    skip bigint DEFAULT 0, user_id %1$s DEFAULT NULL)
RETURNS TABLE (rank integer, item_id %1$s, score real, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 5000 ROWS 10 SUPPORT dpt_private.estimate_rows;
COMMENT ON FUNCTION %3$s IS 'the k items most like a given one';
CALL dpt_private.replace_function(
    'dpt_similar(%1$s, integer, text, %1$s[], %1$s[], integer, jsonb, jsonb, jsonb, integer)', %3$L);

CREATE FUNCTION dpt_rerank(user_id %1$s, items %1$s[], model text DEFAULT NULL,
    relevance real[] DEFAULT NULL, events jsonb DEFAULT NULL, context jsonb DEFAULT NULL,
    boost jsonb DEFAULT NULL, version integer DEFAULT NULL, at timestamptz DEFAULT NULL)
RETURNS TABLE (rank integer, item_id %1$s, score real, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 5000 ROWS 100 SUPPORT dpt_private.load_hooks;
COMMENT ON FUNCTION dpt_rerank(%1$s, %1$s[], text, real[], jsonb, jsonb, jsonb, integer, timestamptz)
IS 'orders the results of a search for a user, and drops none';

CREATE FUNCTION dpt_explain(user_id %1$s, item_id %1$s, model text DEFAULT NULL,
    k bigint DEFAULT 10, version integer DEFAULT NULL)
RETURNS TABLE (rank integer, item_id %1$s, behavior text, event_time double precision, gain real)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 5000 ROWS 10 SUPPORT dpt_private.load_hooks;
COMMENT ON FUNCTION dpt_explain(%1$s, %1$s, text, bigint, integer)
IS 'the events of a user that most raise the score of an item';
CALL dpt_private.replace_function('dpt_explain(%1$s, %1$s, text, integer, integer)',
                                  'dpt_explain(%1$s, %1$s, text, bigint, integer)');

CREATE FUNCTION dpt_audience(item_id %1$s, k bigint DEFAULT 100, model text DEFAULT NULL,
    exclude_behaviors text[] DEFAULT NULL, version integer DEFAULT NULL)
RETURNS TABLE (rank integer, user_id %1$s, score real)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE
COST 1000000 ROWS 100 SUPPORT dpt_private.estimate_rows;
COMMENT ON FUNCTION dpt_audience(%1$s, bigint, text, text[], integer)
IS 'the k users who are most likely to buy an item';
CALL dpt_private.replace_function('dpt_audience(%1$s, integer, text, text[], integer)',
                                  'dpt_audience(%1$s, bigint, text, text[], integer)');

        $forms$, id,
        pg_catalog.format('dpt_recommend(%1$s, bigint, text, %1$s[], %1$s[], text[], integer,'
                          ' %1$s[], text[], jsonb, jsonb, jsonb, bigint, timestamptz, jsonb, jsonb,'
                          ' jsonb, real)', id),
        pg_catalog.format('dpt_similar(%1$s, bigint, text, %1$s[], %1$s[], integer,'
                          ' jsonb, jsonb, jsonb, bigint, %1$s)', id));
    END LOOP;
END
$do$;

CREATE FUNCTION dpt_evaluate(model text, test regclass, k bigint DEFAULT 10,
    negatives integer DEFAULT NULL, exclude_behaviors text[] DEFAULT NULL,
    version integer DEFAULT NULL, among anycompatiblearray DEFAULT NULL::text[])
RETURNS TABLE (method text, users bigint, hit_rate double precision, ndcg double precision,
    coverage double precision)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE ROWS 3;
CALL dpt_private.replace_function(
    'dpt_evaluate(text, regclass, integer, integer, text[], integer, anycompatiblearray)',
    'dpt_evaluate(text, regclass, bigint, integer, text[], integer, anycompatiblearray)');
COMMENT ON FUNCTION dpt_evaluate IS 'scores a model and two baselines on a table of held-out purchases';

-- Attributes of users ---------------------------------------------------------------------------

-- The columns are the leading ones of `catalogs`.
CREATE TABLE dpt_private.user_tables (
    model          text COLLATE "C" PRIMARY KEY,
    source_schema  text NOT NULL,
    source_name    text NOT NULL,
    source_oid     oid NOT NULL,
    source_oid_era bigint NOT NULL,
    user_column    text NOT NULL,
    features       text[]
);
SELECT pg_catalog.pg_extension_config_dump(oid::regclass, ''),
       dpt_private.revoke_from_others(oid::regclass::text, relowner, relacl)
FROM pg_catalog.pg_class WHERE oid = 'dpt_private.user_tables'::regclass::oid;
CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.user_tables
EXECUTE FUNCTION dpt_private.require_owner();

CREATE FUNCTION dpt_users(model text, source regclass, user_column text DEFAULT NULL,
    features text[] DEFAULT NULL)
RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_users IS 'attaches a table of users to a model; a NULL source detaches it';

-- Experiments -----------------------------------------------------------------------------------

-- src/pg/experiment/experiment.c knows the order of the columns.
CREATE TABLE dpt_private.experiments (
    model            text COLLATE "C",
    name             text COLLATE "C",
    started_at       timestamptz NOT NULL,
    stopped_at       timestamptz,
    -- The hash of the name, and how user ids are hashed: an IdKind and an IdComparison.
    hash_key         bigint NOT NULL,
    user_kind        integer NOT NULL CHECK (user_kind BETWEEN 0 AND 3),
    user_comparison  text[],
    -- These four are parallel. The version 0 is "active", and -1 is "popular".
    arms             text[] NOT NULL,
    shares           double precision[] NOT NULL,
    serving_versions integer[] NOT NULL,
    named_versions   integer[] NOT NULL,
    winner           text,
    PRIMARY KEY (model, name)
);
SELECT pg_catalog.pg_extension_config_dump('dpt_private.experiments', '');

CREATE TRIGGER require_owner BEFORE INSERT OR UPDATE OR DELETE ON dpt_private.experiments
EXECUTE FUNCTION dpt_private.require_owner();

-- Connections cache the running experiment, and the absence of a catalog, until the model's row
-- changes. As a trigger, this also covers a parallel restore that fills the table of models first.
CREATE FUNCTION dpt_private.touch_model() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE dpt_private.models SET last_version = last_version WHERE model IN (NEW.model, OLD.model);
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION dpt_private.touch_model IS 'invalidates what connections have cached of a model';

REVOKE EXECUTE ON FUNCTION dpt_private.touch_model FROM PUBLIC;

CREATE TRIGGER touch_model AFTER INSERT OR UPDATE ON dpt_private.experiments
FOR EACH ROW EXECUTE FUNCTION dpt_private.touch_model();
CREATE TRIGGER touch_model AFTER INSERT OR DELETE ON dpt_private.catalogs
FOR EACH ROW EXECUTE FUNCTION dpt_private.touch_model();

CREATE VIEW dpt_private.experiment_versions AS
SELECT e.model, e.name, kept.version
FROM dpt_private.experiments e
JOIN dpt_private.versions v
  ON v.model = e.model AND (v.version = ANY (named_versions) OR v.version = ANY (serving_versions)),
LATERAL (VALUES (v.version), (coalesce(v.refresh_of, v.version))) kept (version)
WHERE e.stopped_at IS NULL;
COMMENT ON VIEW dpt_private.experiment_versions IS 'the versions that running experiments need';

SELECT dpt_private.revoke_from_others(oid::regclass::text, relowner, relacl)
FROM pg_catalog.pg_class
WHERE oid IN ('dpt_private.experiments'::regclass::oid, 'dpt_private.experiment_versions'::regclass::oid);

CREATE VIEW dpt_experiments WITH (security_barrier) AS
SELECT model, name, started_at, stopped_at, winner, a.arms, a.serving_versions
FROM dpt_private.experiments e JOIN dpt_private.models m USING (model),
LATERAL (SELECT jsonb_object_agg(arm, jsonb_build_object(
                    'version'::text, CASE named WHEN 0 THEN '"active"' WHEN -1 THEN '"popular"'
                                                ELSE to_jsonb(named) END,
                    'share'::text, share)) AS arms,
                jsonb_object_agg(arm, CASE WHEN serving > 0 THEN serving ELSE active_version END)
                    FILTER (WHERE stopped_at IS NULL AND arm IS NOT NULL) AS serving_versions
         FROM unnest(e.arms, shares, named_versions, e.serving_versions) u (arm, share, named, serving)
        ) a
WHERE dpt_private.access(guard) = 'owner';
COMMENT ON VIEW dpt_experiments IS 'the running and past experiments of the models that the current role owns';

GRANT SELECT ON dpt_experiments TO PUBLIC;

CREATE FUNCTION dpt_experiment_start(model text, name text, arms jsonb) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_experiment_start IS 'splits the users of a model among versions';

CREATE FUNCTION dpt_experiment_stop(model text, name text, winner text DEFAULT NULL) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION dpt_experiment_stop IS 'ends an experiment, and activates the version of the winning arm';

CREATE FUNCTION dpt_experiment_results(model text, name text, value_column text DEFAULT NULL)
RETURNS TABLE (arm text, users bigint, buyers bigint, purchases_per_user double precision,
    value_per_user double precision, lift double precision, lift_low double precision,
    lift_high double precision)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE COST 1000000 ROWS 3;
COMMENT ON FUNCTION dpt_experiment_results IS 'what each arm bought, and its lift over the arm "control"';

DO $do$
DECLARE
    id text;
BEGIN
    FOREACH id IN ARRAY ARRAY['bigint', 'uuid', 'text'] LOOP
        EXECUTE pg_catalog.format($forms$

CREATE FUNCTION dpt_experiment_arm(user_id %1$s, model text DEFAULT NULL) RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION dpt_experiment_arm(%1$s, text)
IS 'the arm of the running experiment that serves a user, or NULL';

        $forms$, id);
    END LOOP;
END
$do$;

-- The report ------------------------------------------------------------------------------------
--
-- The render_ functions return HTML, and take HTML unless an argument is called `plain` or is JSON.

-- Written by src/pg/report/set_aside.c for each trained version.
ALTER TABLE dpt_private.versions ADD set_aside jsonb;

CREATE FUNCTION dpt_report(model text, version integer DEFAULT NULL) RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE c STABLE COST 1000000;
COMMENT ON FUNCTION dpt_report IS 'one HTML page about a version of a model, and its experiments';

-- Runs with the caller's rights. Nothing in the result identifies a user. The arguments have their
-- exact types, or another role's overload in the extension's schema would be the better match.
CREATE FUNCTION dpt_private.sample_lists(model text, version integer, users text[]) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    result jsonb;
BEGIN
    EXECUTE format($$
WITH slots AS MATERIALIZED (
    SELECT u.position, r.rank, r.item_id, r.reason
    FROM unnest($3) WITH ORDINALITY u (id, position),
         %1$s.dpt_recommend(u.id, 10::bigint, $1, version => $2) r
), items AS (
    SELECT count(*) AS slot_count, row_number() OVER (ORDER BY count(*) DESC) AS rank
    FROM slots GROUP BY item_id
), visitor AS MATERIALIZED (
    SELECT rank, item_id, reason FROM %1$s.dpt_recommend(NULL::text, 6::bigint, $1, version => $2)
), shown (position, title, anchor, rank, item_id, reason) AS (
    SELECT 0::bigint, 'A new visitor', NULL, * FROM visitor
    UNION ALL
    SELECT 1, 'Alternatives to ', v.item_id, s.rank, s.item_id, NULL
    FROM visitor v, %1$s.dpt_similar(v.item_id, 6::bigint, $1, version => $2) s WHERE v.rank = 1
    UNION ALL
    SELECT 1 + n, 'Customer ' || chr(64 + n), NULL, rank, item_id, reason
    FROM generate_series(1, 4) n
    JOIN slots ON position = greatest(n * cardinality($3) / 5, n) AND rank <= 6
)
SELECT jsonb_build_object(
    'list_count', cardinality($3),
    'listed_count', (SELECT count(*) FROM items),
    'concentration', (SELECT jsonb_object_agg(n, (SELECT sum(slot_count) FILTER (WHERE rank <= n)
                                                         / sum(slot_count) FROM items))
                      FROM unnest('{1,10,100}'::integer[]) n),
    'shown', (SELECT coalesce(jsonb_agg(shown), '[]') FROM shown),
    'item_ids', (SELECT coalesce(jsonb_agg(DISTINCT item_id), '[]') FROM shown))
    $$, (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'dpt'))
    INTO result USING model, version, users;
    RETURN result;
END
$function$;
COMMENT ON FUNCTION dpt_private.sample_lists IS 'statistics of the lists of some users, and a few of those lists';

CREATE FUNCTION dpt_private.render_text(plain text) RETURNS text LANGUAGE sql IMMUTABLE
SET search_path = pg_catalog, pg_temp AS $$
SELECT replace(replace(replace(replace(replace(plain COLLATE "C",
       '&', '&amp;'), '<', '&lt;'), '>', '&gt;'), '"', '&quot;'), '''', '&#39;') COLLATE "default"
$$;
COMMENT ON FUNCTION dpt_private.render_text IS 'escapes text for HTML';

CREATE FUNCTION dpt_private.render_count(count numeric) RETURNS text LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp AS $$ SELECT to_char(count, 'FM999,999,999,999,990') $$;
COMMENT ON FUNCTION dpt_private.render_count IS 'a whole number with separators';

CREATE FUNCTION dpt_private.render_percent(fraction numeric, signed boolean DEFAULT false) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT CASE WHEN fraction > 9.99 THEN 'over +999'
            WHEN fraction < 0 THEN '&minus;' || round(-100 * fraction, 1)
            ELSE CASE WHEN signed THEN '+' ELSE '' END || round(100 * fraction, 1) END || '%'
$$;
COMMENT ON FUNCTION dpt_private.render_percent IS 'a fraction as a percentage';

-- Positions are fractions of the chart's width. The bar spans from `bar_start` to `bar_end`.
CREATE FUNCTION dpt_private.render_row(label text, figure text, class text, bar_start numeric,
    bar_end numeric, marks numeric[] DEFAULT '{}') RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT format('<tr><th>%s</th><td class="chart"><svg aria-hidden="true">%s%s</svg></td><td>%s</td></tr>', label,
    (SELECT format('<rect class="%s" x="%s%%" y="3" width="%s%%" height="12" rx="2"/>',
                   class, round(100 * low, 2), round(100 * (high - low), 2))
     FROM (VALUES (greatest(bar_start, 0), least(bar_end, 1))) clipped (low, high)
     WHERE bar_end > bar_start AND high > low),
    (SELECT string_agg(format('<line x1="%1$s%%" x2="%1$s%%" y1="0" y2="18"/>', round(100 * mark, 2)), '')
     FROM unnest(marks) mark WHERE mark BETWEEN 0 AND 1),
    figure)
$$;
COMMENT ON FUNCTION dpt_private.render_row IS 'a row of a bar chart';

CREATE FUNCTION dpt_private.render_card(title text, note text, table_rows text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT format(E'<div class="card"><h3>%s</h3>%s%s</div>\n', title,
              '<p>' || note || '</p>', '<table>' || table_rows || '</table>')
$$;
COMMENT ON FUNCTION dpt_private.render_card IS 'a titled table';

CREATE FUNCTION dpt_private.render_experiments(model text, experiments jsonb) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT string_agg(dpt_private.render_card(dpt_private.render_text(e.name),
    concat_ws(' ', format('From %s %s.', to_char(e.started_at, 'YYYY-MM-DD'),
                          coalesce('to ' || to_char(e.stopped_at, 'YYYY-MM-DD'), 'and still running')),
              'The winner was ' || dpt_private.render_text(e.winner) || '.',
              CASE WHEN is_per_share THEN 'The source logs only buyers, so the lift compares all purchases.' END,
              CASE WHEN capped_users > 0 THEN format('The lift counts at most %s purchases of one user. Users with more: %s.',
                                                    dpt_private.render_count(cap), dpt_private.render_count(capped_users)) END,
              CASE WHEN has_mismatch THEN '<strong>The sizes of the arms contradict their shares.</strong>' END),
    (SELECT string_agg(dpt_private.render_row(
                format('%s<small>%s, %s users, %s purchases</small>', dpt_private.render_text(arm),
                       CASE version WHEN 0 THEN 'active' WHEN -1 THEN 'popular' ELSE 'version ' || version END,
                       dpt_private.render_count(users), dpt_private.render_count(purchases)),
                CASE WHEN arm = 'control' THEN 'baseline'
                     WHEN low IS NULL OR high IS NULL THEN 'no interval yet'
                     ELSE format('<b>%s</b><small>%s to %s</small>', dpt_private.render_percent(lift, true),
                                 dpt_private.render_percent(low, true), dpt_private.render_percent(high, true)) END,
                CASE WHEN low > 0 THEN 'better' WHEN high < 0 THEN 'worse' ELSE 'other' END,
                0.5 + low / width, 0.5 + high / width, '{0.5}'), '' ORDER BY arm <> 'control', arm)
     FROM (SELECT *, 2.1 * least(max(greatest(-low, high, 0.01)) OVER (), 1) AS width
           FROM jsonb_to_recordset(results)
                r (arm text, users numeric, purchases numeric, lift numeric, low numeric, high numeric)) r
     JOIN unnest(e.arms, e.named_versions) a (arm, version) USING (arm))),
    '' ORDER BY e.started_at DESC, e.stopped_at DESC)
FROM jsonb_to_recordset(experiments)
     f (name text, results jsonb, cap numeric, capped_users numeric, is_per_share boolean, has_mismatch boolean)
JOIN dpt_private.experiments e ON (e.model, e.name) = ($1, f.name)
$$;
COMMENT ON FUNCTION dpt_private.render_experiments IS 'the interval of each arm''s lift';

CREATE FUNCTION dpt_private.render_backtests(model text, version integer) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT string_agg(card, '' ORDER BY task <> 'for you', list_count DESC, task)
FROM (SELECT task, max(users) AS list_count, dpt_private.render_card(dpt_private.render_text(task),
                 dpt_private.render_count(max(users)) || ' lists',
                 string_agg(dpt_private.render_row(dpt_private.render_text(replace(method, '_', ' ')),
                                format('%s &plusmn; %s', round(ndcg::numeric, 3), round(margin::numeric, 3)),
                                CASE method WHEN 'dpt' THEN 'own' ELSE 'other' END, 0, (ndcg / width)::numeric),
                            '' ORDER BY method <> 'dpt', method)) AS card
      FROM (SELECT *, nullif(max(ndcg) OVER (PARTITION BY task), 0) AS width
            FROM dpt_private.backtests WHERE (model, version) = ($1, $2)) b
      GROUP BY task) tasks
$$;
COMMENT ON FUNCTION dpt_private.render_backtests IS 'the scores of a training beside its baselines';

CREATE FUNCTION dpt_private.render_past_versions(model text, version integer) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT dpt_private.render_card('Past versions',
    'NDCG of the task &ldquo;for you&rdquo; at each training. The line marks the best baseline.',
    string_agg(dpt_private.render_row(format('version %s<small>%s</small>', s.version, to_char(trained_at, 'YYYY-MM-DD')),
                   round(own, 3)::text, CASE s.version WHEN $2 THEN 'own' ELSE 'other' END,
                   0, own / width, ARRAY[baseline / width]), '' ORDER BY s.version DESC))
FROM (SELECT *, nullif(1.02 * max(greatest(own, baseline)) OVER (), 0) AS width
      FROM (SELECT version, trained_at, max(ndcg::numeric) FILTER (WHERE method = 'dpt') AS own,
                   max(ndcg::numeric) FILTER (WHERE method <> 'dpt') AS baseline
            FROM dpt_private.backtests WHERE (model, task) = ($1, 'for you')
            GROUP BY version, trained_at ORDER BY version = $2 DESC, version DESC LIMIT 10) newest) s
HAVING count(*) > 0
$$;
COMMENT ON FUNCTION dpt_private.render_past_versions IS 'the scores of the newest trainings';

CREATE FUNCTION dpt_private.render_coverage(lists jsonb, best_sellers jsonb) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT dpt_private.render_card('Coverage and concentration',
    format('The top 10 lists of %s users show %s of the %s items (%s). The bars are the slots that'
           ' the most listed items take. The line marks the purchases that as many best sellers take.',
           dpt_private.render_count(list_count), dpt_private.render_count(listed_count),
           dpt_private.render_count(item_count), dpt_private.render_percent(listed_count / item_count)),
    (SELECT string_agg(dpt_private.render_row('top ' || key, dpt_private.render_percent(value::numeric), 'own',
                           0, value::numeric, ARRAY[least((best_sellers ->> key)::numeric, 0.995)]),
                       '' ORDER BY key::integer)
     FROM jsonb_each_text(concentration)))
FROM jsonb_to_record(lists -> 'sample') s (list_count numeric, listed_count numeric, concentration jsonb),
     jsonb_to_record(lists) l (item_count numeric)
$$;
COMMENT ON FUNCTION dpt_private.render_coverage IS 'how many items the lists show, and how evenly';

CREATE FUNCTION dpt_private.render_behaviors(behaviors jsonb) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT dpt_private.render_card('What each behavior is worth',
    'How often the user went on to buy the item, among the recent events of a sample of users.',
    string_agg(dpt_private.render_row(
                   format('%s<small>%s cases</small>',
                          dpt_private.render_text(name) || CASE WHEN is_target THEN ' (again)' ELSE '' END,
                          dpt_private.render_count(pairs)),
                   dpt_private.render_percent(rate), 'own', 0, rate / width), '' ORDER BY rate DESC, name))
FROM (SELECT *, purchases / pairs AS rate, nullif(max(purchases / pairs) OVER (), 0) AS width
      FROM jsonb_to_recordset(behaviors) b (name text, pairs numeric, purchases numeric, is_target boolean)
      WHERE pairs > 0) b
$$;
COMMENT ON FUNCTION dpt_private.render_behaviors IS 'how often a purchase follows each behavior';

CREATE FUNCTION dpt_private.render_set_aside(counts jsonb) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT dpt_private.render_card('What training set aside',
    coalesce('The events that the embeddings did not learn from. Accounts that are too active to be one shopper: '
             || dpt_private.render_count((counts ->> 'outlier_users')::numeric) || '.',
             'This version has no record of that. The next training makes one.'),
    string_agg(dpt_private.render_row(
                   format('%s<small>%s</small>', dpt_private.render_text(name), coalesce(nullif(concat_ws(', ',
                          dpt_private.render_count(nullif(noise, 0)) || ' as noise',
                          dpt_private.render_count(nullif(outliers, 0)) || ' of such accounts',
                          dpt_private.render_count(nullif(no_interest, 0)) || ' as no interest'), ''), 'none')),
                   dpt_private.render_percent(fraction), 'other', 0, fraction), '' ORDER BY events DESC, name))
FROM jsonb_to_recordset(counts -> 'behaviors')
     b (name text, events numeric, outliers numeric, no_interest numeric, noise numeric),
     LATERAL (VALUES ((outliers + no_interest + noise) / nullif(events, 0))) f (fraction)
$$;
COMMENT ON FUNCTION dpt_private.render_set_aside IS 'the events that a training left out, by behavior and cause';

CREATE FUNCTION dpt_private.render_lists(lists jsonb) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
WITH names (id, name) AS (
    SELECT id, dpt_private.render_text(coalesce(lists -> 'titles' ->> id, 'item ' || left(id, 120)))
    FROM jsonb_array_elements_text(lists #> '{sample,item_ids}') id
)
SELECT string_agg(card, '' ORDER BY position)
FROM (SELECT position, dpt_private.render_card(concat(title, anchor.name), NULL,
                 string_agg(format('<tr><th class="item">%s</th><td>%s</td></tr>', item.name,
                                   dpt_private.render_text(reason)), '' ORDER BY rank)) AS card
      FROM jsonb_to_recordset(lists #> '{sample,shown}')
           s (position integer, title text, anchor text, rank integer, item_id text, reason text)
      JOIN names item ON item.id = item_id LEFT JOIN names anchor ON anchor.id = s.anchor
      GROUP BY position, title, anchor.name) cards
$$;
COMMENT ON FUNCTION dpt_private.render_lists IS 'a few lists, with the catalog''s titles';

CREATE FUNCTION dpt_private.render_report(model text, version integer, conversions jsonb,
    best_sellers jsonb, lists jsonb, experiments jsonb) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $function$
SELECT format($page$<!DOCTYPE html>
<html lang="en"><head><meta charset="%1$s">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Recommendations: %2$s</title>
<style>
body { max-width: 1180px; margin: auto; padding: 8px 20px 32px; font: 14px/1.4 system-ui, sans-serif;
       color: #1c2430; background: #f4f6f9; overflow-wrap: anywhere }
h1 { margin: 20px 0 2px; font-size: 26px } h2 { margin: 26px 0 2px; font-size: 18px } h3 { margin: 0; font-size: 15px }
p { margin: 0 0 10px } p, small, td { color: #525d6d } strong { color: #b3261e } b { color: #1c2430 }
.cards { display: grid; gap: 12px; grid-template-columns: repeat(auto-fill, minmax(min(340px, 100%%), 1fr)) }
.wide { grid-template-columns: repeat(auto-fit, minmax(min(480px, 100%%), 1fr)) }
.card { padding: 12px 16px; border: 1px solid #dde2ea; border-radius: 8px; background: white; break-inside: avoid }
.card p { margin-bottom: 6px; font-size: 13px }
table { width: 100%%; border-collapse: collapse } th, td { padding: 2px 0 } small { display: block; font-size: 12px }
th { width: 30%%; font-weight: normal; text-align: left } th.item { width: auto }
td { width: 1%%; padding-left: 10px; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
td.chart { width: auto } svg { display: block; width: 100%%; height: 18px } line { stroke: #1c2430; stroke-width: 1.5 }
.own { fill: #2563c9 } .other { fill: #aab4c3 } .better { fill: #1a8a54 } .worse { fill: #c8423a }
</style></head><body>
<h1>Recommendations: %2$s</h1>
<p>%3$s</p>
%4$s</body></html>$page$,
    CASE pg_client_encoding() WHEN 'UTF8' THEN 'utf-8' WHEN 'SQL_ASCII' THEN 'utf-8'
         ELSE replace(replace(lower(pg_client_encoding()), 'win', 'windows-'), '_', '-') END,
    dpt_private.render_text($1),
    format('Version %s%s, %s on %s from <b>%s</b> events of <b>%s</b> users on <b>%s</b> items.',
           v.version, CASE WHEN v.version = m.active_version THEN ' (active)' END,
           coalesce('a refresh of version ' || v.refresh_of || ', made', 'trained'),
           to_char(v.finished_at, 'YYYY-MM-DD'), dpt_private.render_count(v.events),
           dpt_private.render_count(v.users), dpt_private.render_count(v.items)),
    (SELECT string_agg(format(E'<h2>%s</h2>\n<p>%s</p>\n<div class="%s">\n%s</div>\n', title,
                              CASE WHEN cards IS NULL THEN empty_note ELSE note END, class, cards), '' ORDER BY position)
     FROM (VALUES
        (1, 'Experiments', 'cards wide', dpt_private.render_experiments($1, experiments),
         'Each arm&rsquo;s lift in purchases per user over the arm &ldquo;control&rdquo;. The bar is a 95% interval'
         ' that stays valid however often one looks, and the line is zero.',
         'No experiment has results yet. dpt_experiment_start begins one on real visitors.'),
        (2, 'Backtests', 'cards', dpt_private.render_backtests($1, trained_version),
         'Training held back the newest events, and compared its top 10 lists with what users then bought.'
         ' The score is NDCG with its 95% margin, and higher is better.',
         'The log had too few purchases to hold any back.'),
        (3, 'The model', 'cards wide',
         concat(dpt_private.render_past_versions($1, trained_version), dpt_private.render_coverage(lists, best_sellers),
                dpt_private.render_behaviors(conversions),
                dpt_private.render_set_aside((SELECT set_aside FROM dpt_private.versions t
                                              WHERE (t.model, t.version) = ($1, trained_version)))),
         'How it has scored over time, what it lists, and what it learned from.', NULL),
        (4, 'Sample lists', 'cards', dpt_private.render_lists(lists),
         'What this version serves now, with the reason for each item.', 'This version has no item to list.')
     ) sections (position, title, class, cards, note, empty_note)))
FROM dpt_private.versions v JOIN dpt_private.models m USING (model),
     LATERAL (VALUES (coalesce(v.refresh_of, v.version))) origin (trained_version)
WHERE (v.model, v.version) = ($1, $2)
$function$;
COMMENT ON FUNCTION dpt_private.render_report IS 'the page of dpt_report';

-- Row security ----------------------------------------------------------------------------------

-- Whether a run has read a table with row security. It is NULL until this release runs one, and
-- while a failed run of an earlier release remains.
ALTER TABLE dpt_private.models ADD has_row_security boolean;

-- The ordinary heap under another name. Opening such a table loads the library, which then refuses
-- readers from whom row security hides a model's rows; see src/pg/access/table_access.h.
CREATE FUNCTION dpt_private.heap_handler(internal) RETURNS table_am_handler
AS 'MODULE_PATHNAME_heap', 'dpt_heap_handler' LANGUAGE c;
COMMENT ON FUNCTION dpt_private.heap_handler IS 'the handler of the access method dpt_heap';

CREATE ACCESS METHOD dpt_heap TYPE TABLE HANDLER dpt_private.heap_handler;
COMMENT ON ACCESS METHOD dpt_heap IS 'the heap, for dpt''s tables';

-- This covers every table, so it must follow the script's last new table and column.
DO $$
DECLARE
    method oid := (SELECT oid FROM pg_catalog.pg_am WHERE amname = 'dpt_heap');
    tables oid[] := ARRAY(SELECT oid FROM pg_catalog.pg_class
                          WHERE relnamespace = 'dpt_private'::regnamespace::oid AND relkind = 'r');
    attribute record;
BEGIN
    -- The planner's statistics would hold samples of the values. Keys reveal nothing.
    FOR attribute IN
        SELECT attrelid, attname, attnum
        FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_constraint ON conrelid = attrelid AND contype = 'p'
        WHERE attrelid = ANY (tables) AND attnum > 0 AND NOT attisdropped AND attnum <> ALL (conkey)
    LOOP
        EXECUTE pg_catalog.format('ALTER TABLE %s ALTER %I SET STATISTICS 0',
                                  attribute.attrelid::regclass, attribute.attname);
        DELETE FROM pg_catalog.pg_statistic
        WHERE (starelid, staattnum) = (attribute.attrelid, attribute.attnum);
    END LOOP;
    -- SET ACCESS METHOD would rewrite the tables, and calls that wait for it would find them empty.
    UPDATE pg_catalog.pg_class SET relam = method
    WHERE oid IN (SELECT pg_catalog.unnest(ARRAY[oid, reltoastrelid]) FROM pg_catalog.pg_class
                  WHERE oid = ANY (tables));
    INSERT INTO pg_catalog.pg_depend (classid, objid, objsubid, refclassid, refobjid, refobjsubid, deptype)
    SELECT 'pg_catalog.pg_class'::regclass, pg_catalog.unnest(tables), 0,
           'pg_catalog.pg_am'::regclass, method, 0, 'n';
END
$$;

-- The library of an earlier release ignores the second argument, so its connections can read the views.
CREATE FUNCTION dpt_private.source_access(guard text, model text) RETURNS text
AS 'MODULE_PATHNAME', 'dpt_access' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION dpt_private.source_access IS
'as dpt_private.access, but NULL if the current role may not see the values of the model''s source';

CREATE OR REPLACE VIEW dpt_models WITH (security_barrier) AS
SELECT m.model, guard.relowner::regrole AS owner, m.active_version,
       pg_catalog.format('%I.%I', m.source_schema, m.source_name) AS source,
       coalesce(m.target, CASE WHEN dpt_private.source_access(m.guard, m.model) IS NOT NULL
                               THEN v.target END) AS target,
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

CREATE OR REPLACE VIEW dpt_versions WITH (security_barrier) AS
SELECT model, v.version, CASE WHEN interrupted THEN 'failed' ELSE v.state END AS state,
       v.version IS NOT DISTINCT FROM m.active_version AS active, v.stage,
       CASE WHEN dpt_private.source_access(m.guard, model) IS NOT NULL THEN v.target END AS target,
       CASE WHEN dpt_private.source_access(m.guard, model) IS NOT NULL THEN v.behaviors END AS behaviors,
       v.users, v.items, v.events, v.options, v.device,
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

DROP PROCEDURE dpt_private.replace_function;
