-- Follows answers-fitted.sql in a dump that has a catalog, as those from 0.2.0 on do.
CREATE TEMPORARY VIEW placements AS
SELECT id, p.* FROM callers, LATERAL (
    SELECT 'filter' AS placement, * FROM dpt_recommend(id, 5, 'events',
        filter => '{"brand": ["b1", "b2"], "tags": "t3", "price": {"min": 20, "max": 70}}')
    UNION ALL SELECT 'variants and boosts', * FROM dpt_recommend(id, 5, 'events',
        max_per => '{"category": 2}', boost => '{"brand": {"b0": 3}}')
    UNION ALL SELECT 'second page', * FROM dpt_recommend(id, 5, 'events', skip => 10)
    UNION ALL SELECT 'new items', * FROM dpt_recommend(id, 3, 'events',
        among => ARRAY(SELECT generate_series(2400, 2479)::bigint))
    UNION ALL SELECT 'buy it again', * FROM dpt_recommend(id, 3, 'events',
        among_behaviors => '{buy}', exclude_behaviors => '{}')
    UNION ALL SELECT 'basket', * FROM dpt_recommend(id, 5, 'events', basket => '{30,601}')
    UNION ALL SELECT 'a month later', * FROM dpt_recommend(id, 5, 'events', at => '2024-04-05 00:00+00')
    UNION ALL SELECT 'refreshed', * FROM dpt_recommend(id, 5, 'events', version => 2)
    UNION ALL SELECT 'like a new item', * FROM dpt_similar(2400 + id % 80, 3, 'events')
) p;

INSERT INTO answers SELECT placement, id::text, item_id || ' ' || reason, score FROM placements;
