-- Which versions are activated, and which are kept.
\ir begin.psql

CREATE FUNCTION active(name text DEFAULT 'shop') RETURNS integer LANGUAGE sql
RETURN (SELECT active_version FROM dpt_models WHERE model = name);
CREATE FUNCTION why(number integer) RETURNS text LANGUAGE sql
RETURN (SELECT state || ', ' || error FROM dpt_versions WHERE (model, version) = ('shop', number));
CREATE FUNCTION kept() RETURNS integer[] LANGUAGE sql
RETURN ARRAY(SELECT version FROM dpt_versions WHERE model = 'shop' ORDER BY 1);
CREATE TABLE whole AS TABLE shop;
CREATE FUNCTION train_after(change text, options jsonb DEFAULT '{}') RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE shop;
    INSERT INTO shop TABLE whole;
    EXECUTE change;
    RETURN dpt_train('shop', quick(options));
END
$$;

SELECT dpt_train('shop', quick()) \gset
SELECT dpt_pin('shop', 1) \gset
SELECT train_after('DELETE FROM shop WHERE user_id > 10') AS v \gset
SELECT matches(why(:v), '^ready, not activated: it has 210 events, and version 1 has 4200.*dpt_activate\(''shop'', 2\)',
               'a broken load is stored, with the reason and the way on');
SELECT train_after('UPDATE shop SET user_id = user_id % 20') AS v \gset
SELECT matches(why(:v), 'it has 20 users, and version 1 has 200', 'so is one with few users');
SELECT train_after('UPDATE shop SET item_id = item_id % 9') AS v \gset
SELECT matches(why(:v), 'it has 9 items', 'or few items');
SELECT dpt_train_stage('shop', 3) AS v \gset
SELECT matches(why(:v), 'it has 9 items', 'also when a stage is repeated');
SELECT is(active(), 1, 'none of them serves');
SELECT dpt_activate('shop', :v) \gset
SELECT is((active(), why(:v))::text, '(5,)', 'until it is activated');

SELECT train_after('SELECT') AS v \gset
SELECT is(active(), :v, 'growth passes');
SELECT train_after('DELETE FROM shop WHERE user_id > 140') AS v \gset
SELECT is(active(), :v, 'and so does a clean-up of old data');
SELECT train_after('DELETE FROM shop WHERE user_id > 10', '{"activate": true}') AS v \gset
SELECT is(active(), :v, '"activate": true passes the gate by');
SELECT train_after('SELECT', '{"activate": false}') AS later \gset
SELECT is((active(), why(:later))::text, format('(%s,)', :v), '"activate": false leaves the active version');
SELECT dpt_train_stage('shop', 3) AS v \gset
SELECT is(active(), :v, 'and holds for that version alone');
SELECT train_after('SELECT', '{"window": "1 day"}') AS v \gset
SELECT is(active(), :v, 'a new window is no collapse');
SELECT train_after('SELECT') \gset
CREATE TABLE few AS SELECT * FROM shop WHERE user_id <= 10;
SELECT dpt_define('shop', 'few', options => '{"activate": "auto"}') \gset
SELECT dpt_train('shop', quick()) AS v \gset
SELECT is(active(), :v, 'nor is a new source');
SELECT dpt_define('shop', 'few', options => '{"activate": false}') \gset
SELECT dpt_train_stage('shop', 3) \gset
SELECT is(active(), :v, 'the definition can say that nothing is activated');
SELECT refuses($$SELECT dpt_train('shop', '{"activate": "never"}')$$, '22023', 'auto', 'other values are refused');

SELECT is(kept(), '{1,12,13,14}', 'a pinned version is kept beside the newest three');
SELECT results_eq('SELECT version FROM dpt_pins', ARRAY[1], 'and is listed');
SELECT refuses($$SELECT dpt_pin('shop', 2)$$, '42704', 'no version 2', 'a version that has gone cannot be pinned');
SET dpt.keep_versions = 1;
SELECT dpt_pin('shop', 1, pinned => false) \gset
UPDATE dpt_private.versions SET refresh_of = 1 WHERE version IN (12, 14);
SELECT dpt_train('shop', quick('{"activate": true}')) \gset
SELECT is(kept(), '{14,15}', 'a released one goes, and refreshed versions are counted apart');

CREATE TABLE items AS SELECT generate_series(1, 84) id;
SELECT dpt_define('listed', 'few'), dpt_catalog('listed', 'items'), dpt_train('listed', quick()) \gset
DELETE FROM items WHERE id > 20;
SELECT dpt_train('listed', quick()) \gset
SELECT matches(error, 'it has 20 items in its catalog, and version 1 has 84', 'a broken catalog is held back')
FROM dpt_versions WHERE (model, version) = ('listed', 2);
CREATE TABLE chosen AS TABLE items;
SELECT dpt_catalog('listed', 'chosen'), dpt_train('listed', quick()) \gset
SELECT is(active('listed'), 3, 'but not a new one');
SELECT dpt_drop('listed') \gset

SELECT train_on('plain', 'SELECT * FROM generate_shop(200)'), dpt_train('plain', quick('{"similarity": "inner_product"}')) AS second \gset
SELECT cmp_ok(min(ndcg) FILTER (WHERE method = 'dpt'), '<', 0.7 * max(ndcg), 'an inner product trails a baseline')
FROM dpt_metrics WHERE (model, version) = ('plain', 2);
SELECT is(active('plain'), 2, 'and serves all the same, since its owner chose it');

-- Versions up to 7 have served, and 8 is the candidate. Each has scores as {dpt, popular}.
RESET dpt.keep_versions;
SELECT dpt_define('scored', 'few') \gset
UPDATE dpt_private.models SET last_version = 6 WHERE model = 'scored';
SELECT dpt_train('scored', quick()), dpt_train('scored', quick('{"activate": false}')) AS candidate \gset
CREATE FUNCTION objection(earlier float8[], candidate float8[], margin float8 DEFAULT 0.01) RETURNS text
LANGUAGE sql AS $$
DELETE FROM dpt_private.backtests;
INSERT INTO dpt_private.backtests
SELECT model, v, now(), 'for you', ('{dpt,popular}'::text[])[m], 1000, 0.5,
       CASE v WHEN 8 THEN candidate[m] ELSE earlier[least(v, array_length(earlier, 1))][m] END, margin, definition
FROM dpt_private.versions, generate_series(1, 8) v, generate_series(1, 2) m
WHERE (model, version) = ('scored', 8);
SELECT dpt_private.objection('scored', 8);
$$;
SELECT matches(objection('{{0.2,0.15}}', '{0.09,0.15}'), '0.0900, and that of the baseline "popular" is 0.1500',
               'a version far below a baseline is held back');
SELECT matches(objection('{{0.2,0.1}}', '{0.02,0.01}'), 'recent versions was about 0.2000',
               'and one far below its predecessors');
SELECT matches(objection('{{0.02,0.01},{0.02,0.01},{0.2,0.1}}', '{0.02,0.01}'), 'recent versions',
               'even after some bad runs');
SELECT is(objection('{{0.2,0.15}}', '{0.09,0.15}', margin => 0.05), NULL, 'but not within the margins');
SELECT is(objection('{{0.2,0.1}}', '{0.05,0.025}'), NULL, 'nor in a harder period');
SELECT is(objection('{{0.1,0.2}}', '{0.1,0.2}'), NULL, 'nor where the baseline has always won');
SELECT objection('{{0.2,0.1}}', '{0.02,0.01}') \gset
UPDATE dpt_private.backtests SET definition = '[]' WHERE version < 8;
SELECT is(dpt_private.objection('scored', 8), NULL, 'nor after a change of the definition');

SELECT dpt_drop('scored', 8) \gset
SELECT is((SELECT count(*) FROM dpt_backtests WHERE (model, version) = ('scored', 8)), 2::bigint, 'backtests outlive their version');
SELECT dpt_drop('scored') \gset
SELECT is_empty($$SELECT FROM dpt_private.backtests WHERE model = 'scored'$$, 'and go with the model');

\ir end.psql
