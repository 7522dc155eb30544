-- Versions share their blocks, and dpt's own DDL leaves event triggers alone.
\ir begin.psql

CREATE FUNCTION stored() RETURNS numeric LANGUAGE sql
RETURN (SELECT sum(length(data)) FROM dpt_private.blocks);
CREATE VIEW lists AS SELECT u, r.* FROM generate_series(1, 50) u, dpt_recommend(u, 5, 'shop') r;

SELECT dpt_train('shop', quick()) \gset
CREATE TABLE first AS TABLE lists;
SELECT stored() AS one \gset
SELECT dpt_train('shop', quick()) \gset
SELECT is(stored(), :one::numeric, 'an equal version adds no bytes');
SELECT is(array_agg(bytes), ARRAY[:one, :one]::bigint[], 'though each states its whole size') FROM dpt_versions;
SELECT dpt_drop('shop', 1) \gset
UPDATE dpt_private.versions SET cache_id = gen_random_uuid();
SELECT bag_eq('TABLE lists', 'TABLE first', 'dropping one leaves the other whole');

UPDATE dpt_private.blocks SET data = set_byte(data, 200, get_byte(data, 200) # 1);
SELECT dpt_train('shop', quick()) \gset
UPDATE dpt_private.versions SET cache_id = gen_random_uuid();
SELECT bag_eq('TABLE lists', 'TABLE first', 'a new version shares no damaged block');
SELECT dpt_drop('shop') \gset

SELECT train_on('large', 'SELECT n / 8 user_id, draw(3000, n) item_id FROM generate_series(1, 160000) n',
                '{"dim": 128, "steps": 0, "tune_steps": 0, "neighbors": 5, "similarity": "inner_product"}') \gset
CREATE TABLE before AS SELECT block FROM dpt_private.blocks;
SELECT is(dpt_forget('large', 10000), 1, 'a user of a larger model is erased');
SELECT cmp_ok(sum(length(data)) / stored(), '<', 0.1, 'which rewrites few of its blocks')
FROM dpt_private.blocks WHERE block NOT IN (TABLE before);

CREATE INDEX ON shop (user_id);
CREATE FUNCTION plans_after(models integer) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    FOR n IN 1..models LOOP
        PERFORM dpt_define(models || '-' || n, 'shop');
        PERFORM why_not_live FROM dpt_models WHERE model = models || '-' || n AND live;
        PERFORM dpt_drop(models || '-' || n);
    END LOOP;
    RETURN (SELECT count(*) FROM pg_backend_memory_contexts
            WHERE name = 'CachedPlanSource' AND ident LIKE '%public.shop%');
END
$$;
SELECT ok(plans_after(60) BETWEEN 1 AND 20, 'the plans of dropped models do not pile up');

CREATE TABLE ddl_log (tag text);
CREATE FUNCTION log_ddl() RETURNS event_trigger LANGUAGE plpgsql
AS $$ BEGIN INSERT INTO ddl_log VALUES (tg_tag); END $$;
CREATE EVENT TRIGGER at_start ON ddl_command_start EXECUTE FUNCTION log_ddl();
CREATE EVENT TRIGGER at_end ON ddl_command_end EXECUTE FUNCTION log_ddl();
CREATE EVENT TRIGGER at_drop ON sql_drop EXECUTE FUNCTION log_ddl();
SELECT lives_ok($$SELECT dpt_train('shop', quick()), dpt_grant('shop', 'public'),
                         dpt_revoke('shop', 'public'), dpt_drop('shop')$$, 'event triggers stop nothing');
SELECT is_empty('TABLE ddl_log', 'and do not fire');
DROP EVENT TRIGGER at_start, at_end, at_drop;

\ir end.psql
