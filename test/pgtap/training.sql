-- Bad input, odd shops, and training stage by stage.
\ir begin.psql

CREATE FUNCTION refuses_rows(query text, state text, pattern text, description text) RETURNS text
LANGUAGE sql RETURN refuses(format('SELECT train_on(''t'', %L)', query), state, pattern, description);

SELECT refuses_rows('SELECT * FROM shop WHERE false', '22000', 'no events', 'an empty table');
SELECT refuses_rows($$SELECT * FROM shop WHERE behavior <> 'buy'$$, '22000',
                    'no purchases.*"cart", "view"', 'no purchases');
SELECT refuses_rows($$TABLE shop UNION SELECT 1, 1, 'order', now()$$, '22000', 'several.*target', 'two targets');
SELECT refuses($$SELECT dpt_define('m', 'shop', 'bye'); SELECT dpt_train('m')$$, '22000',
               '"bye".*"buy", "cart", "view"', 'a misspelled target');
SELECT refuses_rows('SELECT user_id, behavior FROM shop', '42703', 'no item column.*"user_id", "behavior"',
                    'a missing column');
SELECT refuses_rows('SELECT user_id, item_id, behavior what FROM shop', '42703',
                    'no behavior column.*"what"', 'a behavior under an unusual name');
SELECT refuses_rows('SELECT *, 1 customer_id FROM shop', '42702', '"user_id", "customer_id"', 'two user columns');
SELECT refuses($$SELECT dpt_define('m', 'shop', time_column => 'ctid')$$, '42703', 'Its columns are', 'a system column');
SELECT refuses_rows('SELECT user_id, item_id, behavior, ts::time FROM shop', '42804', 'must be a timestamp',
                    'a time of day without its date');
SELECT refuses_rows('SELECT 1 user_id, 1 item_id, n behavior FROM generate_series(1, 500) n', '54000',
                    'more than 32', '500 behaviors');
SELECT refuses($$SELECT dpt_train('shpo')$$, '42P01', 'no model or table', 'a misspelled table');
SELECT refuses($$SELECT dpt_define('m', 'pg_class_oid_index')$$, '42809', 'table', 'an index as the source');
SELECT refuses($$SELECT dpt_define('m', 0)$$, '42809', 'table', 'no table as the source');
SELECT refuses($$SELECT dpt_define(repeat('m', 64), 'shop')$$, '42602', '63', 'a long name');
SELECT refuses('SELECT dpt_train(NULL)', '22004', 'model', 'a NULL name');
SELECT refuses(format('SELECT dpt_train(''shop'', %L)', options), '22023', pattern, 'options ' || options)
FROM (VALUES ('{"dims": 8}', 'unknown option "dims"'), ('{"dim": 0}', '"dim".*1 to 256'),
             ('{"dim": [8]}', '"dim"'), ('{"preset": "best"}', 'default, paper, fast'), ('[]', 'object'),
             ('{"live": 1}', '"live"'), ('{"behaviors": "buy"}', 'list'), ('{"behaviors": [[]]}', 'list'),
             ('{"window": -1}', '"window"'), ('{"learning_rate": 1e9}', '"learning_rate"')) bad (options, pattern);
SELECT refuses($$SELECT dpt_train('shop', '{"behaviors": ["buy", "fav"]}')$$, '22000', '"fav"',
               'a chosen behavior that never occurs');

SET dpt.memory_limit = '1MB';
SELECT refuses($$SELECT dpt_train('shop', '{"dim": 256}')$$, '53200', '\d+ MB', 'too little memory to train');
SELECT refuses_rows('SELECT n user_id, n item_id FROM generate_series(1, 100000) n', '53200',
                    'reading .* needs at least \d+ MB', 'too little memory to read');
RESET dpt.memory_limit;
SELECT is_empty('SELECT model FROM dpt_models UNION ALL SELECT model FROM dpt_progress', 'none of that left a model');
SELECT is_empty($$SELECT * FROM pg_ls_dir('base/pgsql_tmp') name WHERE name LIKE '%.dpt'$$, 'or a file');

SELECT train_on(name, 'SELECT * FROM ' || rows || ' events (user_id, item_id, behavior)') > 0 AS trained
FROM (VALUES ('three_rows', $$(VALUES (1, 1, 'view'), (1, 2, 'buy'), (2, 1, 'buy'))$$),
             ('one_user', $$(SELECT 1, item_id, behavior FROM shop WHERE user_id = 1)$$),
             ('one_item', $$(SELECT user_id, 1, behavior FROM shop)$$),
             ('bought_once', $$(SELECT n, n % 9, 'buy' FROM generate_series(1, 300) n)$$)) odd (name, rows)
ORDER BY 1 LIMIT 1 \gset
SELECT ok(count(*) = least(max(items), 10) AND bool_and(abs(score) < 'Infinity'), 'a finite model from ' || model)
FROM dpt_versions, dpt_recommend(1, 10, model, exclude_behaviors => '{}') GROUP BY model;

SELECT train_on('hoarder', $$TABLE shop UNION SELECT 0, item_id, 'buy', now() FROM shop$$) \gset
SELECT is(top(0, 'hoarder'), '{}', 'an account that bought the whole catalog gets an empty list');
SELECT count(train_on('crawled' || size, format($$TABLE shop
    UNION ALL SELECT 0, 100 + n %% %1$s, 'view', to_timestamp(n) FROM generate_series(1, 5 * %1$s) n
    UNION ALL SELECT 1000 + n, 1, 'view', now() FROM generate_series(1, %1$s) n$$, size),
    '{"sequence_steps": 4}'))
FROM unnest('{2500,10000}'::integer[]) size \gset
SELECT cmp_ok(max(bytes), '<', 5 * min(bytes),
              'with a crawler and an item that everybody viewed, the model grows linearly')
FROM dpt_versions WHERE model LIKE 'crawled%';

SELECT dpt_train('shop', quick()) \gset
CREATE VIEW staged AS TABLE shop;
SELECT refuses($$SELECT dpt_define('staged', 'staged'); SELECT dpt_train_stage('staged', 1)$$, '55000',
               'dpt_build_graphs', 'stages need graphs');
SELECT count(*) FROM dpt_build_graphs('staged', quick()) \gset
SELECT refuses($$SELECT dpt_train_stage('staged', 2)$$, '55000', 'stage 1', 'and the stage before');
SELECT refuses($$SELECT dpt_train_stage('staged', 4)$$, '22023', 'no stage 4', 'and there are three');
SELECT is(ARRAY[dpt_train_stage('staged', 1, '{"seed": 9}'), dpt_train_stage('staged', 2),
                dpt_train_stage('staged', 1, '{"seed": 1}')], '{1,1,1}', 'stages work on the draft');
SELECT refuses($$SELECT dpt_train_stage('staged', 3)$$, '55000', 'stage 2', 'repeating one discards the later ones');
SELECT refuses($$SELECT dpt_train_stage('staged', 2, '{"dim": 8}')$$, '22023', '"dim".*stage 1',
               'an earlier stage''s option cannot change');
SELECT refuses($$SELECT dpt_recommend(1, 1, 'staged', version => 1)$$, '55000', 'not finished', 'a draft does not serve');
SELECT dpt_train_stage('staged', 2, quick()), dpt_train_stage('staged', 3) \gset
SELECT is(fingerprint('staged'), fingerprint('shop'), 'stage by stage gives the model of dpt_train');
SELECT is(dpt_train_stage('staged', 3, '{"prompt": "concat"}'), 2, 'repeating a stage of a finished version makes a new one');
SELECT results_eq($$SELECT version, active, users, device, options ->> 'prompt' FROM dpt_versions
                    WHERE model = 'staged' ORDER BY 1$$,
                  $$VALUES (1, false, 200::bigint, 'cpu', 'add'), (2, true, 200, 'cpu', 'concat')$$,
                  'and leaves the old one');
CREATE VIEW untuned AS TABLE shop;
SELECT dpt_train('untuned', quick('{"tune_steps": 0}')) \gset
SELECT dpt_train_stage('untuned', 2, quick()), dpt_train_stage('untuned', 3, '{"activate": true}') \gset
SELECT set_has($$SELECT part, blocks FROM dpt_private.parts WHERE (model, version) = ('untuned', 2)$$,
               $$SELECT part, blocks FROM dpt_private.parts JOIN dpt_private.models USING (model)
                 WHERE (model, version) = ('shop', active_version) AND part IN ('stage2', 'stage3')$$,
               'tune_steps can be raised from 0 after stage 1');

-- The share of the listed items, but for the best sellers, that are of the user's kind. Chance gives a half.
CREATE FUNCTION taste(model text) RETURNS numeric LANGUAGE sql
RETURN (SELECT avg(((item - 1) / 40 = u % 2)::integer)
        FROM generate_series(1, 100) u, unnest(top(u, model)) item WHERE item <= 80);

SELECT count(train_on(preset, 'TABLE shop', jsonb_build_object('preset', preset, 'steps', 100)))
FROM unnest('{paper,fast}'::text[]) preset \gset
SELECT cmp_ok(taste(preset), '>', 0.75, 'the preset ' || preset || ' learns what users like')
FROM unnest('{paper,fast}'::text[]) preset;

CREATE TABLE larger AS SELECT * FROM generate_shop(2000);
CREATE TABLE test AS
SELECT DISTINCT ON (user_id) user_id, item_id FROM larger WHERE behavior = 'buy' ORDER BY user_id, ts DESC;
SELECT train_on('bare', $$SELECT * FROM larger WHERE behavior = 'buy' AND (user_id, item_id) NOT IN (TABLE test)$$) \gset
SELECT train_on('buried', $$TABLE bare UNION ALL
    SELECT user_id, 1 + draw(84, user_id::integer, item_id::integer, n), 'click', ts - n * interval '1 s'
    FROM bare, generate_series(1, 20) n$$) \gset
SELECT cmp_ok(buried.hit_rate, '>=', bare.hit_rate - 0.04,
              'under 20 random clicks each, purchases predict as well, within three standard errors')
FROM dpt_evaluate('buried', 'test') buried JOIN dpt_evaluate('bare', 'test') bare USING (method)
WHERE method = 'dpt';
SELECT cmp_ok(taste(model), '>', 0.9, 'the ' || model || ' purchases show what users like')
FROM unnest('{bare,buried}'::text[]) model;

SELECT train_on('small_bare', 'SELECT * FROM bare WHERE user_id <= 200'),
       train_on('small_buried', 'SELECT * FROM buried WHERE user_id <= 200') AS trained \gset
CREATE VIEW small_test AS SELECT * FROM test WHERE user_id <= 200;
SELECT ok(bool_and(dropped), 'a small shop''s random clicks are all dropped') FROM dpt_noise('small_buried');
SELECT cmp_ok(buried.hit_rate, '>=', bare.hit_rate - 0.08, 'and it predicts as well, within two standard errors')
FROM dpt_evaluate('small_buried', 'small_test') buried JOIN dpt_evaluate('small_bare', 'small_test') bare USING (method)
WHERE method = 'dpt';

\ir end.psql
