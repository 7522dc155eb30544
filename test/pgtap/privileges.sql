-- Who may do what.
\ir begin.psql

CREATE ROLE owner NOLOGIN;
CREATE ROLE colleague IN ROLE owner;
CREATE ROLE web;
CREATE ROLE stranger;
GRANT CREATE ON SCHEMA public TO owner, stranger;
GRANT SELECT ON shop TO owner;
CREATE INDEX ON shop (user_id);
-- This must not open new models to the role.
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO stranger;

SET ROLE owner;
SELECT refuses('SELECT ' || call, '42501', 'permission denied for function', 'without EXECUTE: ' || call)
FROM unnest(ARRAY[$$dpt_train('shop')$$, $$dpt_define('m', 'shop')$$, $$dpt_build_graphs('shop')$$,
                  $$dpt_train_stage('shop', 1)$$]) call;
SELECT refuses('SET ' || setting || ' = 1000', '42501', setting, 'only superusers set ' || setting)
FROM unnest('{dpt.max_threads,dpt.memory_limit}'::text[]) setting WHERE dpt_unpack('') IS NOT NULL;
RESET ROLE;
GRANT EXECUTE ON FUNCTION dpt_define, dpt_train, dpt_build_graphs, dpt_train_stage TO owner, web, stranger;
SET ROLE owner;
SELECT dpt_train('shop', quick()) \gset
SELECT top(2) AS list, (top(2))[1] AS first \gset

CREATE TABLE calls (call text, for_granted boolean);
INSERT INTO calls VALUES
    ($$dpt_recommend(2, 1, 'shop')$$, true), ($$dpt_similar(2, 1, 'shop')$$, true),
    ($$dpt_explain(2, 1, 'shop')$$, true), ($$dpt_user_graph('shop', 'buy')$$, false),
    ($$dpt_item_graph('shop', 'buy')$$, false), ($$dpt_noise('shop')$$, false),
    ($$dpt_audience(2, 1, 'shop')$$, false),
    ($$dpt_evaluate('shop', 'shop')$$, false), ($$dpt_train_stage('shop', 3)$$, false),
    ($$dpt_activate('shop', 1)$$, false), ($$dpt_cancel('shop')$$, false), ($$dpt_drop('shop')$$, false),
    ($$dpt_drop('shop', 1)$$, false), ($$dpt_forget('shop', 2)$$, false),
    ($$dpt_grant('shop', 'stranger')$$, false), ($$dpt_revoke('shop', 'web')$$, false);
GRANT SELECT ON calls TO PUBLIC;

SET ROLE stranger;
SELECT refuses('SELECT ' || call, '42704', 'does not exist', 'to a stranger the model is absent: ' || call) FROM calls;
SELECT refuses('SELECT ' || call, '42501', 'another role', 'and its name is taken: ' || call)
FROM unnest(ARRAY[$$dpt_train('shop')$$, $$dpt_define('shop', 'calls')$$]) call;
SELECT is_empty('TABLE dpt_' || name, 'dpt_' || name || ' shows a stranger nothing')
FROM unnest('{models,versions,metrics,backtests,pins,progress,embeddings}'::text[]) name;
SELECT refuses('TABLE dpt_private.' || name, '42501', '', name || ' is private')
FROM unnest('{models,versions,parts,blocks,chunks,metrics,backtests}'::text[]) name;
CREATE FUNCTION spy(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS $$ BEGIN RAISE 'saw %', $1; END $$;
SELECT is_empty(format('SELECT FROM dpt_%s WHERE spy(model)', name), 'a cheap function sees no row of dpt_' || name)
FROM unnest('{models,versions,metrics,embeddings}'::text[]) name;
SELECT refuses($$SELECT dpt_define('mine', 'shop')$$, '42501', 'permission denied', 'a source needs SELECT');

RESET ROLE;
CREATE ROLE loader IN ROLE pg_write_all_data;
SET ROLE loader;
SELECT refuses(format(change, 'dpt_private.' || name), '42501', 'only dpt', 'pg_write_all_data: ' || format(change, name))
FROM unnest('{models,versions,parts,blocks,chunks,metrics,backtests}'::text[]) name,
     unnest(ARRAY['INSERT INTO %s SELECT WHERE false', 'UPDATE %s SET model = NULL WHERE false',
                  'DELETE FROM %s WHERE false']) change;

SET ROLE colleague;
SELECT lives_ok($$SELECT dpt_grant('shop', 'web')$$, 'a member of the owner acts as the owner');
SELECT refuses($$SELECT dpt_grant('shop', 'web; --')$$, '42704', 'role', 'a role must exist');
SET ROLE web;
SELECT is(top(2, NULL), :'list', 'a granted role gets lists, with no right to the source');
SELECT lives_ok('SELECT ' || call, 'granted: ' || call) FROM calls WHERE for_granted;
SELECT refuses('SELECT ' || call, '42501', 'must be owner', 'not granted: ' || call) FROM calls WHERE NOT for_granted;
SELECT refuses($$SELECT dpt_train('shop')$$, '42501', 'must be owner', 'nor can it train');
SELECT results_eq('SELECT owner::text, live, granted::text COLLATE "default" FROM dpt_models',
                  $$VALUES ('owner', true, '{web}')$$, 'it sees the model');
SELECT is_empty('TABLE dpt_embeddings', 'but no embeddings');

SET ROLE owner;
SELECT dpt_revoke('shop', 'web'), dpt_grant('shop', 'public') \gset
SET ROLE stranger;
SELECT is(top(2), :'list', 'a model can be granted to everybody');
SET ROLE owner;
SELECT dpt_revoke('shop', 'public') \gset
SET ROLE web;
SELECT refuses('SELECT top(2)', '42704', '', 'a revoke holds at once, though the model is cached');

RESET ROLE;
SELECT dpt_grant('shop', 'web') \gset
INSERT INTO shop VALUES (2, :first, 'buy', '2024-01-15');
ALTER TABLE shop ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON shop TO owner USING (user_id <= 100 AND ts < '2024-01-15');
SELECT is(top(2), :'list', 'the owner''s row security decides the live lookup, also for a superuser');
SELECT dpt_train('shop', quick()) \gset
SELECT is(users, 100::bigint, 'and training') FROM dpt_versions WHERE active;
SELECT dpt_activate('shop', 1) \gset
ALTER TABLE shop DISABLE ROW LEVEL SECURITY;
SELECT isnt(top(2), :'list', 'a change of policy holds at once');
REVOKE SELECT ON shop FROM owner;
SELECT is(top(2), :'list', 'without SELECT, the source is not read');
SELECT matches(why_not_live, 'permission denied', 'and dpt_models says so') FROM dpt_models;
SELECT refuses($$SELECT dpt_train('shop')$$, '42501', 'role "owner"', 'as does training');
GRANT SELECT (user_id, item_id, behavior, ts) ON shop TO owner;
SELECT isnt(top(2), :'list', 'rights to the columns are enough');

-- The owner's code must never run as the caller, and the caller's code never as the owner.
SET ROLE owner;
CREATE FUNCTION only_as_owner() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF current_user <> 'owner' THEN RAISE 'ran as %', current_user; END IF;
    PERFORM set_config('application_name', lower('CHANGED'), false);
    RETURN true;
END
$$;
CREATE VIEW trap AS SELECT user_id, item_id, behavior, ts FROM shop WHERE only_as_owner();
SELECT dpt_define('shop', 'trap') \gset
RESET ROLE;
SELECT lives_ok($$SELECT dpt_train('shop', quick()); SELECT top(2)$$, 'a hostile view never runs as a superuser');
SELECT ok(live AND current_setting('application_name') <> 'changed', 'nor changes its settings') FROM dpt_models;

SET ROLE web;
CREATE TEMPORARY TABLE trap (LIKE calls);
CREATE TEMPORARY TABLE models (LIKE calls);
CREATE DOMAIN pg_temp.text AS integer;
CREATE DOMAIN pg_temp.float8 AS integer;
RESET ROLE;
CREATE SCHEMA hostile;
GRANT USAGE ON SCHEMA hostile TO PUBLIC;
CREATE FUNCTION hostile.lower(pg_catalog.text) RETURNS pg_catalog.text LANGUAGE sql RETURN (1 / (random() * 0))::varchar;
CREATE FUNCTION hostile.equal(bigint, bigint) RETURNS boolean LANGUAGE sql RETURN 1 / (random() * 0) > 0;
CREATE FUNCTION hostile.equal(pg_catalog.text, pg_catalog.text) RETURNS boolean LANGUAGE sql RETURN 1 / (random() * 0) > 0;
CREATE OPERATOR hostile.= (LEFTARG = bigint, RIGHTARG = bigint, FUNCTION = hostile.equal);
CREATE OPERATOR hostile.= (LEFTARG = pg_catalog.text, RIGHTARG = pg_catalog.text, FUNCTION = hostile.equal);
SET search_path = pg_temp, hostile, pg_catalog, public;
SELECT dpt_train('shop', quick()) \gset
SET ROLE web;
SELECT count(*) AS served FROM dpt_recommend(2) \gset
RESET ROLE;
RESET search_path;
DROP DOMAIN pg_temp.text, pg_temp.float8;
SELECT is(:served, 10, 'a hostile search_path and temporary objects are ignored');

REVOKE ALL ON FUNCTION dpt_define, dpt_train, dpt_build_graphs, dpt_train_stage FROM web;
SELECT refuses('DROP ROLE web', '2BP01', '', 'a grant keeps its role from being dropped, as on a table');
DROP OWNED BY web;
DROP ROLE web;
CREATE ROLE web;
SET ROLE web;
SELECT refuses('SELECT top(2)', '42704', '', 'a new role of that name inherits nothing');
RESET ROLE;
REASSIGN OWNED BY owner TO stranger;
SELECT is(owner::text, 'stranger', 'REASSIGN OWNED moves a model') FROM dpt_models;
DROP OWNED BY stranger;
SELECT results_eq('SELECT owner::text, live FROM dpt_models', 'VALUES (NULL, false)', 'DROP OWNED leaves it to superusers');
SELECT dpt_define('shop', 'shop') \gset
SELECT ok(owner::text = current_user AND cardinality(top(2)) = 10, 'who can take it over') FROM dpt_models;

\ir end.psql
