-- The larger database that `make release-dump` saves. It has enough purchases for the ranker to be
-- fitted, a catalog, and enough items for the candidates and the index of vectors to matter.
SET client_min_messages = warning;
CREATE EXTENSION dpt;
\ir ../../doc/shop.sql
\ir ../fixtures/quick.sql
DROP TABLE shop;

-- 2,400 items lie in 80 categories. Each user returns to two categories, and now and then to a best
-- seller. Some items are put into the cart on one visit and bought on the next.
CREATE TEMPORARY VIEW looks AS
SELECT u AS user_id, visit, look,
       CASE WHEN draw(12, u, visit, look, 1) = 0 THEN 30 * draw(20, u, visit, look, 2)
            ELSE 30 * draw(80, u, (draw(4, u, visit) = 0)::int, 3)
                 + draw(30, u, visit, look, 4) * draw(31, u, visit, look, 5) / 30 END AS item_id,
       draw(20, u, visit, look, 6) AS interest,
       '2024-01-01 00:00+00'::timestamptz + draw(60 * 24, u) * interval '1 hour'
           + visit * (20 + draw(100, u, 7)) * interval '1 hour' + look * interval '3 min' AS ts,
       (20 + draw(100, u, 7)) * interval '1 hour' AS pause
FROM generate_series(1, 2800) u, generate_series(1, 2 + draw(3, u, 8)) visit,
     generate_series(1, 1 + draw(4, u, visit, 9)) look;

CREATE TEMPORARY TABLE log AS
SELECT user_id, item_id, behavior, ts + delay AS ts
FROM looks,
     LATERAL (VALUES ('view', interest < 19, interval '0'),
                     ('fav', interest IN (7, 8), '20 s'),
                     ('cart', interest BETWEEN 9 AND 15, '40 s'),
                     ('buy', interest BETWEEN 11 AND 13, pause),
                     ('buy', interest > 13, '90 s'),
                     ('return', interest = 17 AND look = 1, pause),
                     ('dislike', interest = 0 AND look = 1, '10 s'),
                     ('buy', interest = 18, 3 * pause)) funnel (behavior, happens, delay)
WHERE happens
-- A click on a banner says nothing about the user.
UNION ALL
SELECT user_id, draw(2400, user_id, visit, 10), 'banner', ts - interval '1 min' FROM looks WHERE look = 1
-- One user has more events than a list is made from.
UNION ALL
SELECT 9000, draw(90, n, 11),
       (ARRAY['view', 'view', 'banner', 'cart', 'buy'])[1 + n % 5 - n % 100 / 4 % 2 * (n % 5 / 4)],
       '2024-01-01 00:00+00'::timestamptz + n * interval '80 min'
FROM generate_series(1, 1200) n;

CREATE TABLE events AS
SELECT user_id::bigint, item_id::bigint, behavior, ts FROM log WHERE ts < '2024-03-05 00:00+00'
ORDER BY user_id, ts, item_id, behavior;
CREATE TABLE later AS
SELECT user_id::bigint, item_id::bigint, behavior, ts FROM log WHERE ts >= '2024-03-05 00:00+00'
ORDER BY user_id, ts, item_id, behavior;

-- A column of each kind. Each category has one product without events, and a few have left.
CREATE TABLE products AS
SELECT id::bigint, 'c' || category AS category, 'b' || draw(6, id, 12) AS brand,
       format('The w%s of the w%s, number %s', category, 80 + draw(50, id, 13), id) AS title,
       ARRAY['t' || draw(5, id, 14), 't' || id % 7] AS tags, 0.99 + draw(100, id, 15) AS price,
       date '2023-01-01' + id / 6 AS released, ARRAY[sin(category), cos(category)]::real[] AS embedding,
       draw(20, id, 16) > 0 AS in_stock
FROM generate_series(0, 2479) id,
     LATERAL (SELECT CASE WHEN id < 2400 THEN id / 30 ELSE id - 2400 END) c (category)
WHERE id % 97 <> 96;
ALTER TABLE products ADD PRIMARY KEY (id);

-- A customer's region follows from the category that the customer prefers.
CREATE TABLE customers AS
SELECT u::bigint AS user_id, 'r' || draw(80, u, 0, 3) / 10 AS region FROM generate_series(1, 3040) u;

SELECT dpt_define('events', 'events');
SELECT dpt_users('events', 'customers');
SELECT dpt_catalog('events', 'products');
SELECT dpt_train('events', quick('{"dim": 8, "neighbors": 2, "steps": 40, "sequence_dim": 16}'));

-- The other way to score, on a corner of the shop and without times.
CREATE VIEW corner AS SELECT user_id, item_id, behavior FROM events WHERE item_id BETWEEN 600 AND 749;
SELECT dpt_train('corner', quick('{"dim": 8, "neighbors": 2, "similarity": "inner_product"}'));
-- Without times it can have no results, and it warns of that. Its arms are what the dump records.
SELECT dpt_experiment_start('corner', 'holdout', '{"control": {"version": "popular", "share": 0.3},
                                                   "model": {"version": 1, "share": 0.7}}');

-- What only a live lookup sees: newer events of known users, and the events of 40 newcomers.
INSERT INTO events TABLE later;
INSERT INTO events SELECT user_id + 10000, item_id, behavior, ts FROM log WHERE user_id <= 40;
UPDATE products SET in_stock = NOT in_stock WHERE id % 50 = 1;

-- Version 2 is stored as an overlay. Version 1 goes on serving, so that live lookups have news for it.
SELECT dpt_refresh('events');
SELECT dpt_activate('events', 1);

\ir answers-fitted.sql
\ir answers-catalog.sql
\ir answers-users.sql
CREATE TABLE expected AS TABLE answers;
