-- What the models of model-fitted.sql give, from the stored history and then from live events.
CREATE TEMPORARY VIEW callers AS
SELECT n::bigint AS id FROM generate_series(1, 40) n
UNION ALL SELECT 10000 + n FROM generate_series(1, 10) n
UNION ALL (SELECT DISTINCT user_id FROM later WHERE user_id BETWEEN 41 AND 200)
UNION ALL VALUES (9000), (0);

CREATE TEMPORARY VIEW lists AS
SELECT placement, id::text AS a, item_id || ' ' || reason AS b, score AS value
FROM callers,
     (VALUES ('default', 10, NULL::bigint[], NULL::bigint[], NULL::text[]),
             ('with purchases', 3, NULL, NULL, '{}'),
             ('new to you', 25, NULL, NULL, '{view,fav,cart,buy,banner}'),
             ('among many', 5, ARRAY(SELECT generate_series(0, 2399, 2)::bigint), '{0,30,60}', NULL),
             ('among few', 5, ARRAY(SELECT generate_series(0, 2399, 49)::bigint), NULL, '{cart}'))
         filters (placement, k, among, exclude, behaviors),
     dpt_recommend(id, k, 'events', among, exclude, behaviors)
UNION ALL
SELECT 'explain', id || ' ' || r.item_id, concat_ws(' ', e.item_id, e.behavior, e.event_time), e.gain
FROM callers, dpt_recommend(id, 2, 'events') r, dpt_explain(id, r.item_id, 'events', 100) e
WHERE e.gain > 0.02
UNION ALL
SELECT 'inner product', id::text, item_id || ' ' || reason, score
FROM callers, dpt_recommend(id, 5, 'corner');

CREATE TEMPORARY TABLE answers AS
SELECT 'stored ' || placement AS kind, a, b, value FROM lists
UNION ALL
SELECT 'similar in ' || model, id::text, item_id::text, score
FROM unnest('{events,corner}'::text[]) model,
     (SELECT DISTINCT item_id AS id FROM events
      WHERE behavior = 'buy' AND item_id BETWEEN 600 AND 640 AND ts < '2024-03-01') bought,
     dpt_similar(id, 10, model)
UNION ALL
SELECT 'evaluate', coalesce(negatives, 0)::text, measure, value
FROM (VALUES (NULL), (99)) sampling (negatives), dpt_evaluate('events', 'later', 10, negatives),
     LATERAL (VALUES ('users', users), ('hit_rate', hit_rate), ('ndcg', ndcg), ('coverage', coverage))
         measures (measure, value)
WHERE method = 'dpt' AND value IS NOT NULL;

CREATE INDEX by_user ON events (user_id, ts);
INSERT INTO answers SELECT 'live ' || placement, a, b, value FROM lists;
DROP INDEX by_user;
