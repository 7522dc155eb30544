-- Lists, filters, similar items and explanations.
\ir begin.psql

-- User 300 buys the coffee, item 90, every week, and sixty others have such a habit.
INSERT INTO shop
SELECT u, 90 + u % 3, 'buy', '2024-01-01'::timestamptz + week * interval '7 days'
FROM generate_series(300, 360) u, generate_series(0, 8) week;
SELECT dpt_train('shop', quick()) \gset

CREATE TABLE everything AS SELECT * FROM dpt_recommend(2, 1000);
SELECT bag_eq('SELECT item_id FROM everything',
              $$SELECT item_id FROM shop EXCEPT SELECT item_id FROM shop WHERE user_id = 2 AND behavior = 'buy'$$,
              'every item but those bought can be returned');
SELECT results_eq('SELECT rank::bigint FROM everything ORDER BY rank',
                  'SELECT row_number() OVER (ORDER BY score DESC, item_id) FROM everything ORDER BY rank',
                  'ranks follow the score, then the id');
SELECT set_has($$VALUES ('history'), ('similar'), ('popular')$$, 'SELECT reason FROM everything',
               'reasons are fixed words');

CREATE TABLE worst AS SELECT * FROM everything ORDER BY rank DESC LIMIT 12;
SELECT results_eq('SELECT item_id FROM dpt_recommend(2, among => ARRAY(SELECT item_id FROM worst))',
                  'SELECT item_id FROM worst ORDER BY rank LIMIT 10',
                  'among the 12 worst items, the best 10 are returned');
SELECT results_eq('SELECT item_id FROM dpt_recommend(2, among => ARRAY(SELECT generate_series(1, 500000)))',
                  'SELECT unnest(top(2))', 'among 500,000 ids, the unknown are ignored');
SELECT is_empty($$SELECT dpt_recommend(2, among => '{}')$$, 'an empty among is no item');
SELECT results_eq($$SELECT item_id FROM dpt_recommend(NULL::bigint, among => '{{5,NULL},{5,999}}')$$,
                  'VALUES (5::bigint)', 'NULLs and repeats in among are ignored');
SELECT results_eq($$SELECT item_id FROM generate_series(1, 3) n, dpt_recommend(0, among => ARRAY[n])$$,
                  'SELECT generate_series(1::bigint, 3)', 'among may change from row to row');

SELECT ok((top(who))[1] <> ALL (rest) AND cardinality(rest) = 10,
          'an excluded best item is absent for user ' || coalesce(who::text, 'NULL'))
FROM unnest('{2,9999,NULL}'::bigint[]) who,
LATERAL (SELECT ARRAY(SELECT item_id FROM dpt_recommend(who, exclude => (top(who))[1:1]))) r (rest);

SELECT is((SELECT count(*) FROM dpt_recommend(2, 2147483647, among => '{41,42,43,44,45,46,47}')),
          7::bigint, 'a huge k returns what there is');
SELECT is_empty('SELECT dpt_recommend(2, 0)', 'k = 0 returns nothing');
SELECT refuses('SELECT dpt_recommend(2, -1)', '22023', '-1 for k', 'a negative k is an error');
SELECT refuses('SELECT dpt_recommend(2, NULL)', '22004', 'k', 'so is a NULL k');

SELECT ok(90 <> ALL (top(300, k => 100)), 'what the user bought is left out');
SELECT set_has($$SELECT item_id FROM dpt_recommend(300, 3, exclude_behaviors => '{}')$$,
               'VALUES (90::bigint)', 'with repeats allowed, the weekly coffee ranks high');
SELECT bag_eq($$SELECT item_id FROM dpt_recommend(2, 1000, exclude_behaviors => '{View,cart,buy}')$$,
              'SELECT item_id FROM shop EXCEPT SELECT item_id FROM shop WHERE user_id = 2',
              'naming every behavior gives what is new to the user');
SELECT refuses($$SELECT dpt_recommend(2, exclude_behaviors => '{bye}')$$, '22023', '"buy"',
               'a misspelled behavior is an error');

SELECT results_eq($$SELECT count(*) FROM unnest('{2,9999,NULL}'::bigint[]) u, dpt_recommend(u) GROUP BY u$$,
                  'VALUES (10::bigint), (10), (10)', 'known, unknown and NULL users all get lists');
SELECT set_eq('SELECT reason FROM dpt_recommend(9999)', ARRAY['popular'],
              'an unknown user gets what is popular');
SELECT cmp_ok(avg(((item_id - 1) / 40 = u % 2)::integer), '>', 0.9, 'lists follow the taste group')
FROM generate_series(1, 200) u, dpt_recommend(u) WHERE item_id <= 80;

SELECT cmp_ok(avg(((s.item_id - 1) / 40 = (i - 1) / 40)::integer), '>', 0.9,
              'similar items are of the same group')
FROM generate_series(1, 80) i, dpt_similar(i, 5) s WHERE s.item_id <= 80;
SELECT bag_eq($$SELECT item_id FROM dpt_similar(1, among => '{1,2,50,51}', exclude => '{51}')$$,
              ARRAY[2, 50]::bigint[], 'dpt_similar filters, and leaves out the item itself');
SELECT is_empty('SELECT dpt_similar(9999) UNION ALL SELECT dpt_similar(NULL::bigint)',
                'nothing is similar to an unknown item');

CREATE INDEX ON shop (user_id);
SELECT item_id AS best, score FROM dpt_recommend(2, 1) \gset
CREATE TABLE cited AS SELECT * FROM dpt_explain(2, :best);
SELECT isnt_empty('TABLE cited', 'dpt_explain cites events');
SELECT set_has('SELECT item_id, behavior, ts FROM shop WHERE user_id = 2',
               'SELECT item_id, behavior, to_timestamp(event_time) FROM cited', 'of that user');
DELETE FROM shop USING cited
WHERE rank = 1 AND (user_id, shop.item_id, shop.behavior) = (2, cited.item_id, cited.behavior);
SELECT cmp_ok(score, '<', :score::real, 'removing the first lowers the score')
FROM dpt_recommend(2, among => ARRAY[:best]);
SELECT is_empty('SELECT dpt_explain(9999, 1) UNION ALL SELECT dpt_explain(2, 9999)',
                'unknown ids have no explanation');

SELECT dpt_define('other', 'shop') \gset
SELECT refuses('SELECT dpt_recommend(2)', '42P08', '"other", "shop"', 'two models need a choice');
SELECT refuses($$SELECT top(2, 'other')$$, '55000', 'dpt_train', 'an untrained model says so');
SELECT refuses($$SELECT top(2, 'shpo')$$, '42704', 'dpt_models', 'as does an unknown one');
SET dpt.model = 'shop';
SELECT is(top(2, NULL), top(2, 'shop'), 'dpt.model makes the choice');

CREATE FUNCTION planned_rows(query text) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN plan -> 0 -> 'Plan' ->> 'Plan Rows';
END
$$;
SELECT is(planned_rows('SELECT * FROM dpt_recommend(2, model => NULL, k => 37)'), 37,
          'the planner knows the length of a list');
SELECT is(planned_rows('SELECT * FROM dpt_similar(2, 4)'), 4, 'also for dpt_similar');

SET dpt.keep_versions = 1;
CREATE TABLE dwindling AS TABLE shop;
SELECT dpt_train('dwindling', quick()) \gset
DELETE FROM dwindling WHERE behavior = 'cart';
SELECT dpt_train('dwindling', quick()) \gset
SELECT results_eq($$SELECT * FROM dpt_recommend(2, 10, 'dwindling', exclude_behaviors => '{Cart,buy}')$$,
                  $$SELECT * FROM dpt_recommend(2, 10, 'dwindling')$$,
                  'a call may go on naming a behavior that a retraining lost');

\ir end.psql
