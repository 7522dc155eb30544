-- dpt_audience on generated shops.
\ir begin.psql
\ir ../fixtures/products.sql

INSERT INTO shop SELECT * FROM generate_shop(2500) WHERE user_id > 200;
INSERT INTO shop VALUES (2, 7, 'cart', '2024-01-14'), (2, 7, 'dislike', '2024-01-14 01:00');
SELECT dpt_define('shop', 'shop'), dpt_catalog('shop', 'products'), dpt_train('shop', quick('{"cases": 2000}')) \gset

CREATE FUNCTION audience(item bigint, k integer DEFAULT 100, behaviors text[] DEFAULT NULL) RETURNS SETOF bigint
LANGUAGE sql AS $$SELECT user_id FROM dpt_audience(item, k, 'shop', behaviors) ORDER BY rank$$;
CREATE TABLE everyone AS SELECT * FROM dpt_audience(7, 2147483647);

SELECT bag_eq('SELECT user_id FROM everyone',
              $$SELECT id FROM generate_series(1, 2500::bigint) id, dpt_recommend(id, 1, among => '{7}')$$,
              'the whole audience is everyone whose list may hold the item');
SELECT is_empty('SELECT FROM everyone a JOIN everyone b ON b.rank = a.rank + 1 WHERE b.score > a.score', 'best first');
SELECT cmp_ok(count(*), '>=', 95::bigint, 'the search finds the best hundred')
FROM audience(7) user_id JOIN everyone USING (user_id) WHERE rank <= 100;
SELECT cmp_ok(count(*), '>=', 90::bigint, 'campers are the audience of ' || what)
FROM (VALUES (7, 'a tent'), (86, 'a tent that has no events')) items (item, what), audience(item) id
WHERE id % 2 = 0 GROUP BY what;
SELECT set_eq($$SELECT audience(7, 9999, '{}')$$, 'SELECT generate_series(1, 2500) EXCEPT SELECT 2',
              'buyers can be let in, but not a user who rejected the item');
SELECT set_eq($$SELECT audience(7, 9999, '{*}')$$,
              'SELECT user_id FROM shop EXCEPT SELECT user_id FROM shop WHERE item_id = 7',
              'and all who touched it can be left out');
SELECT is_empty('SELECT audience(9999) UNION ALL SELECT audience(NULL) UNION ALL SELECT audience(7, 0)',
                'an unknown item has no audience');
SELECT results_eq($$SELECT user_id::bigint FROM dpt_audience('7')$$, 'SELECT audience(7)', 'the text form agrees');
SELECT refuses('SELECT dpt_audience(gen_random_uuid())', '42804', 'users.*text form', 'users need a form of their type');
SELECT refuses('SELECT audience(7, -1)', '22023', 'k', 'k must not be negative');

CREATE TABLE told AS SELECT * FROM dpt_audience(7, 60);
CREATE INDEX ON shop (user_id, ts);
INSERT INTO shop SELECT user_id, 7, CASE rank % 2 WHEN 0 THEN 'buy' ELSE 'dislike' END, '2024-01-20' FROM told;
SELECT results_eq('SELECT count(*), count(rank) FROM audience(7, 20) user_id LEFT JOIN told USING (user_id)',
                  'VALUES (20::bigint, 0::bigint)', 'those who have since bought or rejected it make way for others');

SELECT audience(7, 1) AS erased \gset
SELECT dpt_forget('shop', :erased) \gset
SELECT is_empty(format('SELECT FROM audience(7, 9999) id WHERE id = %s', :erased), 'an erased user is never listed');

SELECT train_on('plain', 'SELECT * FROM generate_shop(200)', '{"similarity": "inner_product", "steps": 30}') \gset
SELECT cmp_ok(count(*), '>=', 18::bigint, 'the inner product finds campers too')
FROM dpt_audience(7, 20, 'plain') WHERE user_id % 2 = 0;

-- Both kinds of user like the same items, and one kind stopped coming long ago.
SELECT train_on('lapsed', $$SELECT user_id, item_id, behavior, ts + round * interval '13 days' AS ts
                            FROM generate_shop(400), generate_series(0, 5) round
                            WHERE user_id > 200 OR round < 2$$, '{"cases": 2000}') \gset
SELECT cmp_ok(avg(score) FILTER (WHERE user_id > 200) - avg(score) FILTER (WHERE user_id <= 200), '>', 1.5::float8,
              'scores compare across users: those who have left are far less likely to buy')
FROM dpt_audience(7, 400, 'lapsed', '{*}');

CREATE TABLE calibrated AS SELECT * FROM dpt_audience(7, 400, 'lapsed', '{*}');
INSERT INTO lapsed SELECT 999, 7, 'cart', max(ts) FROM lapsed;
SELECT dpt_refresh('lapsed') \gset
SELECT cmp_ok(max(abs(a.score - calibrated.score)), '<', 0.5::real, 'a refresh keeps the calibration')
FROM calibrated JOIN dpt_audience(7, 400, 'lapsed', '{*}') a USING (user_id);
SELECT ok(999 IN (SELECT user_id FROM dpt_audience(7, 999, 'lapsed')), 'and brings in new users');

\ir end.psql
