-- What a model gives, from each of its parts.
CREATE TEMPORARY VIEW answers AS
SELECT 'recommend' AS kind, n::text AS a, item_id AS b, score AS value
FROM generate_series(0, 5) n, dpt_recommend('user ' || n, 100)
UNION ALL SELECT 'similar', '7', item_id, score FROM dpt_similar('7', 100)
UNION ALL SELECT 'embedding', id, kind, (dpt_unpack(embedding))[1] FROM dpt_embeddings
UNION ALL SELECT 'user graph', user_id, neighbor_id, weight FROM dpt_user_graph('events', 'buy')
UNION ALL SELECT 'item graph', item_id, next_item_id, weight FROM dpt_item_graph('events', 'buy')
UNION ALL SELECT 'noise', user_id, item_id, probability FROM dpt_noise('events') WHERE behavior = 'cart';
