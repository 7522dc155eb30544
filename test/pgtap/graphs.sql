-- The relation graphs and the noise, against plain SQL of their definitions.
\ir begin.psql

-- Repeats and equal times take part.
INSERT INTO shop SELECT user_id, item_id, behavior, ts + interval '3 days' FROM shop WHERE item_id < 9;
UPDATE shop SET ts = date_trunc('week', ts) WHERE user_id % 3 = 0;

CREATE TABLE firsts AS SELECT behavior, user_id, item_id, min(ts) ts FROM shop GROUP BY 1, 2, 3;
CREATE TABLE sizes AS SELECT behavior, user_id, count(*) n FROM firsts GROUP BY 1, 2;
CREATE TABLE jaccard AS
SELECT behavior, a, b, (common::float8 / (x.n + y.n - common))::real weight
FROM (SELECT behavior, x.user_id a, y.user_id b, count(*) common
      FROM firsts x JOIN firsts y USING (behavior, item_id)
      WHERE x.user_id <> y.user_id GROUP BY 1, 2, 3) pairs
JOIN sizes x USING (behavior) JOIN sizes y USING (behavior)
WHERE x.user_id = a AND y.user_id = b;

CREATE TABLE counts AS
SELECT behavior, x.item_id a, y.item_id b, count(*) n
FROM firsts x JOIN firsts y USING (behavior, user_id) WHERE x.ts < y.ts GROUP BY 1, 2, 3;
CREATE TABLE follows AS
SELECT x.*, (x.n::float8 / (x.n + coalesce(y.n, 0)))::real weight
FROM counts x LEFT JOIN counts y ON (y.behavior, y.a, y.b) = (x.behavior, x.b, x.a);

CREATE VIEW user_edges AS
SELECT behavior, user_id::bigint, neighbor_id::bigint, weight
FROM unnest('{view,cart,buy}'::text[]) behavior, dpt_user_graph('shop', behavior);
CREATE VIEW item_edges AS
SELECT behavior, item_id::bigint, next_item_id::bigint, count, weight
FROM unnest('{view,cart,buy}'::text[]) behavior, dpt_item_graph('shop', behavior);

SELECT bag_eq($$SELECT * FROM dpt_build_graphs('shop', '{"neighbors": null}')$$,
              $$SELECT 'user', behavior, 200::bigint, count(*) FROM jaccard GROUP BY 2
                UNION ALL SELECT 'item', behavior, 84, count(*) FROM follows GROUP BY 2$$,
              'dpt_build_graphs counts nodes and edges');
SELECT bag_eq('TABLE user_edges', 'TABLE jaccard', 'uncut user graphs');
SELECT bag_eq('TABLE item_edges', 'TABLE follows', 'uncut item graphs');

SELECT count(*) FROM dpt_build_graphs('shop', '{"neighbors": 3}') \gset
SELECT bag_eq('TABLE user_edges',
              $$SELECT behavior, a, b, weight
                FROM (SELECT *, row_number() OVER (PARTITION BY behavior, a ORDER BY weight DESC, b)
                      FROM jaccard) ranked WHERE row_number <= 3$$,
              'users keep their closest neighbors, with ties by id');
SELECT bag_eq('TABLE item_edges',
              $$SELECT behavior, a, b, n, weight
                FROM (SELECT *, row_number() OVER (PARTITION BY behavior, a ORDER BY n DESC, b)
                      FROM follows) ranked WHERE row_number <= 3$$,
              'items keep their most frequent successors, with ties by id');

SELECT is((SELECT sum(edges) FROM dpt_build_graphs('shop', '{"neighbors": 0}')), 0::numeric,
          'neighbors = 0 turns the graphs off');
SELECT results_eq('SELECT version, state, stage FROM dpt_versions', $$VALUES (3, 'draft', 0)$$,
                  'a new draft replaces the old one');

CREATE VIEW timeless AS SELECT user_id, item_id, behavior FROM shop;
SELECT count(*) FROM dpt_build_graphs('timeless', '{"neighbors": null}') \gset
SELECT bag_eq($$SELECT * FROM dpt_item_graph('timeless', ' BUY')$$,
              $$SELECT x.item_id::text, y.item_id::text next, count(*), 0.5::real
                FROM firsts x JOIN firsts y USING (behavior, user_id)
                WHERE behavior = 'buy' AND x.item_id <> y.item_id GROUP BY 1, 2$$,
              'without time, each pair counts in both directions');
SELECT refuses($$SELECT dpt_user_graph('shop', 'fav')$$, '22023', '"buy", "cart", "view"',
               'an unknown behavior lists the known ones');

SELECT refuses($$SELECT dpt_noise('shop')$$, '55000', 'stage 1', 'noise needs stage 1');
SELECT dpt_train('shop', quick('{"delta": 0}')) \gset
CREATE TABLE noise AS SELECT * FROM dpt_noise('shop');
SELECT bag_eq('SELECT behavior, user_id::bigint, item_id::bigint FROM noise',
              $$SELECT behavior, user_id, item_id FROM firsts WHERE behavior <> 'buy'$$,
              'dpt_noise lists each auxiliary edge once');
SELECT ok(min(probability) >= 0 AND max(probability) <= 1 AND min(probability) < max(probability),
          'with a probability') FROM noise;
SELECT cmp_ok(coalesce(max(probability) FILTER (WHERE dropped), 0), '<',
              min(probability) FILTER (WHERE NOT dropped), 'and drops the least likely') FROM noise;

\ir end.psql
