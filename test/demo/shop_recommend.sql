-- What user 42 did, by category:
SELECT category, count(*) AS events, count(*) FILTER (WHERE behavior = 'buy') AS purchases
FROM events JOIN products USING (item_id) WHERE user_id = 42
GROUP BY category ORDER BY events DESC, category;
-- What to show them:
SELECT * FROM dpt_recommend(42, 10) JOIN products USING (item_id) ORDER BY rank;
-- A visitor who was not in training looks at three things for the garden:
INSERT INTO events
SELECT 1000000, item_id, 'view', (SELECT max(ts) FROM events)
FROM products WHERE category = 'garden' ORDER BY item_id LIMIT 3;
SELECT * FROM dpt_recommend(1000000, 5) JOIN products USING (item_id) ORDER BY rank;
