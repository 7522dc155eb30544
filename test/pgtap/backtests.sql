-- On a shop with habits, trends and visits, dpt must not fall behind a baseline.
\ir begin.psql

-- 600 items lie in 20 aisles. A user comes every week or two, mostly to one of two aisles.
CREATE TEMPORARY VIEW visits AS
SELECT u AS user_id, visit, draw(20, u, (draw(3, u, visit) = 0)::int, 1) AS aisle, day,
       '2024-01-01 00:00+00'::timestamptz + day * interval '24 hours' + draw(1200, u, visit, 2) * interval '1 min' AS ts
FROM generate_series(1, 700) u, generate_series(0, 14) visit,
     LATERAL (SELECT draw(30, u, 3) + visit * (7 + draw(8, u, 4))) days (day)
WHERE day < 100;

-- Every second visit restocks the user's staple. The hit of the shop changes every 16 days.
CREATE TEMPORARY VIEW picks AS
SELECT user_id, ts, look, draw(4, user_id, visit, look, 5) = 0 AS bought,
       CASE WHEN draw(6, user_id, visit, look, 6) = 0 THEN 29 + 30 * (day / 16)
            ELSE 30 * aisle + draw(30, user_id, visit, look, 7) * draw(31, user_id, visit, look, 8) / 30 END AS item_id
FROM visits, generate_series(1, 3) look
UNION ALL
SELECT user_id, ts, NULL, true, draw(600, user_id, 9) FROM visits WHERE visit % 2 = 0;

SELECT train_on('market', $$
    SELECT user_id, item_id, 'view' AS behavior, ts + look * interval '2 min' AS ts FROM picks WHERE look > 0
    UNION ALL SELECT user_id, item_id, 'buy', ts + interval '10 min' FROM picks WHERE bought$$) \gset

CREATE TABLE results AS
SELECT task, ours.ndcg, ours.margin, max(other.ndcg) AS best_baseline
FROM dpt_backtests ours JOIN dpt_backtests other USING (task)
WHERE ours.method = 'dpt' AND other.method <> 'dpt' GROUP BY 1, 2, 3;

SELECT set_eq('SELECT task FROM results',
              ARRAY['for you', 'with repeats', 'new to you', 'buy it again', 'next order', 'trending',
                    'complete your basket', 'often bought together'], 'each placement is scored');
SELECT cmp_ok(ndcg + margin, '>=', best_baseline, 'no baseline is clearly ahead in ' || task) FROM results;
SELECT cmp_ok(ndcg - margin, '>', best_baseline, 'dpt is clearly ahead in ' || task)
FROM results WHERE task IN ('with repeats', 'next order');

\ir end.psql
