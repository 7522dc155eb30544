-- dpt_evaluate against plain SQL, dpt_metrics and dpt_embeddings.
\ir begin.psql

CREATE TABLE test AS
SELECT DISTINCT ON (user_id) user_id, item_id FROM shop WHERE behavior = 'buy' ORDER BY user_id, ts DESC;
DELETE FROM shop USING test
WHERE (shop.user_id, shop.item_id, behavior) = (test.user_id, test.item_id, 'buy');
INSERT INTO test VALUES (1000, 81), (1001, 999);
SELECT dpt_train('shop', quick()) \gset

CREATE TABLE scores AS
WITH events AS (SELECT DISTINCT * FROM shop),
sales AS (SELECT item_id, count(*) FILTER (WHERE behavior = 'buy') n FROM events GROUP BY 1)
SELECT 'dpt' method, t.user_id, r.item_id, r.score::float8
FROM test t, dpt_recommend(t.user_id, 1000) r
UNION ALL
SELECT 'popular', t.user_id, s.item_id, n FROM test t, sales s
WHERE NOT EXISTS (SELECT FROM shop WHERE (user_id, item_id, behavior) = (t.user_id, s.item_id, 'buy'));

-- A held-out item takes each of the ranks that it ties for with equal chance.
CREATE FUNCTION expected(k integer) RETURNS TABLE (method text, hit_rate numeric, ndcg numeric)
LANGUAGE sql AS $$
    SELECT method, round(sum(1.0 / ties) / (SELECT count(*) FROM test), 5),
           round(sum(1.0 / ties / log(2, place + 1)) / (SELECT count(*) FROM test), 5)
    FROM (SELECT *, rank() OVER (PARTITION BY method, user_id ORDER BY score DESC) first,
                 count(*) OVER (PARTITION BY method, user_id, score) ties
          FROM scores) ranked
    JOIN test USING (user_id, item_id), generate_series(first, least(first + ties - 1, k)) place
    GROUP BY 1
$$;

SELECT bag_eq(format($$SELECT method, round(hit_rate::numeric, 5) hit_rate, round(ndcg::numeric, 5)
                       FROM dpt_evaluate('shop', 'test', %s) WHERE method <> 'own_history'$$, k),
              format('SELECT * FROM expected(%s)', k), 'full ranking at k = ' || k)
FROM unnest('{3,10,2147483647}'::integer[]) k;
SELECT results_eq($$SELECT method, users FROM dpt_evaluate('shop', 'test')$$,
                  $$VALUES ('dpt', 202::bigint), ('popular', 202), ('own_history', 202)$$,
                  'unknown users and items count');
SELECT results_eq($$SELECT round(ndcg::numeric, 6) FROM dpt_evaluate('shop', 'test', negatives => 999)$$,
                  $$SELECT round(ndcg::numeric, 6) FROM dpt_evaluate('shop', 'test')$$,
                  'sampling every negative is full ranking');
SELECT is((SELECT min(hit_rate) FROM dpt_evaluate('shop', 'test', 10, 9))::real, (201.0 / 202)::real,
          'among nine negatives, every known item is in the top ten');
SELECT is((SELECT max(hit_rate)
           FROM dpt_evaluate('shop', 'test', 100, exclude_behaviors => '{view,cart,buy}'))::real,
          (1.0 / 202)::real, 'an excluded item is a miss');

DELETE FROM scores WHERE item_id % 2 = 1;
SELECT bag_eq(format($$SELECT method, round(hit_rate::numeric, 5) hit_rate, round(ndcg::numeric, 5)
                       FROM dpt_evaluate('shop', 'test', 3, %s) WHERE method <> 'own_history'$$, arguments),
              'SELECT * FROM expected(3)', 'among ' || what)
FROM (SELECT ARRAY(SELECT generate_series(2, 200, 2)) || NULL::integer) even (ids),
     LATERAL (VALUES (format('among => %L', ids), 'as a literal'),
                     (format('among => %L::integer[]', ids), 'as numbers'),
                     (format('negatives => 99, among => %L::text[]', ids), 'bounds the negatives too')) calls (arguments, what);
SELECT is((SELECT min(coverage) FROM dpt_evaluate('shop', 'test', among => '{1,2,3}')), 1::float8,
          'coverage is a share of those items');
SELECT is((SELECT max(hit_rate + coverage) FROM dpt_evaluate('shop', 'test', among => '{}')), 0::float8,
          'and among none, all is missed');

CREATE TABLE result AS SELECT method, users, ndcg::real FROM dpt_evaluate('shop', 'test');
INSERT INTO shop SELECT *, 'buy', now() FROM test;
CREATE INDEX ON shop (user_id);
SELECT bag_eq($$SELECT method, users, ndcg::real FROM dpt_evaluate('shop', 'test')$$, 'TABLE result',
              'test rows that have since reached the source do not leak');
CREATE TABLE untidy AS
SELECT user_id::text customer_id, item_id::text product_id, event
FROM test, unnest('{buy,BUY}'::text[]) event UNION ALL SELECT '5', '6', 'view';
SELECT bag_eq($$SELECT method, users, ndcg::real FROM dpt_evaluate('shop', 'untidy')$$, 'TABLE result',
              'a test table may have other names, types, repeats and behaviors');
CREATE VIEW concerts AS SELECT *, 'opera' AS event FROM test;
SELECT dpt_define('concerts', 'concerts', behavior_column => ''), dpt_train('concerts', quick()) \gset
SELECT lives_ok($$SELECT dpt_evaluate('concerts', 'concerts')$$, 'a model without behaviors looks for none');
SELECT refuses($$SELECT dpt_evaluate('shop', 'result')$$, '42703', 'no user column',
               'a test table needs users');
SELECT refuses($$SELECT dpt_evaluate('shop', 'test', 0)$$, '22023', 'k', 'k must be positive');

SELECT train_on('larger', $$SELECT user_id + copy * 2000 user_id, item_id, behavior, ts
                            FROM shop, generate_series(1, 5) copy$$) \gset
SELECT bag_eq($$SELECT stage, method FROM dpt_metrics
                WHERE model = 'larger' AND users > 0 AND ndcg > 0 AND hit_rate <= 1$$,
              $$SELECT 3, unnest('{dpt,popular,own_history}'::text[])$$,
              'dpt_metrics has the finished model beside the baselines');

SELECT bag_eq($$SELECT kind, id, cardinality(dpt_unpack(embedding))
                FROM dpt_embeddings WHERE model = 'shop'$$,
              $$SELECT 'user' kind, n::text, 16 FROM generate_series(1, 200) n
                UNION ALL SELECT 'item', n::text, 16 FROM generate_series(1, 84) n$$,
              'dpt_embeddings has a vector for each user and item');
SELECT is(dpt_unpack('\x0000803f000020c0'), '{1,-2.5}', 'dpt_unpack reads little-endian floats');
SELECT is(dpt_unpack(''), '{}', 'and none from no bytes');
SELECT refuses($$SELECT dpt_unpack('\x000080')$$, '22P03', '3 bytes', 'and refuses a cut value');

SELECT dpt_train('shop', quick()) \gset
UPDATE dpt_private.versions SET cache_id = gen_random_uuid() WHERE version = 1;
DELETE FROM dpt_private.parts WHERE version = 1;
SELECT results_eq($$SELECT DISTINCT version FROM dpt_embeddings WHERE model = 'shop' AND active$$,
                  'VALUES (2)', 'the active embeddings are listed without opening other versions');

\ir end.psql
