-- Tables as shops keep them.
\ir begin.psql

SELECT dpt_train('shop', quick()) \gset
CREATE FUNCTION same_model(name text, description text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM dpt_train(name, quick());
    RETURN is(fingerprint(name), fingerprint('shop'), description);
END
$$;

SELECT train_on('reseeded', 'TABLE shop', '{"seed": 2}') \gset
SELECT isnt(fingerprint('reseeded'), fingerprint('shop'), 'another seed gives another model');
SET dpt.max_threads = 4;
SELECT train_on('shuffled', 'SELECT * FROM shop ORDER BY md5(shop::text)', '{"threads": 4}') \gset
SELECT is(fingerprint('shuffled'), fingerprint('shop'), 'shuffled rows and four threads do not');

CREATE TABLE "Odd ""Name""; --" AS
SELECT 1 extra, user_id::integer "Who?", item_id::smallint "select",
       (ARRAY[behavior, upper(behavior), initcap(behavior) || ' '])[copy]::varchar "What 'it' was",
       ts AT TIME ZONE 'UTC' "1"
FROM shop, generate_series(1, 3) copy
UNION ALL VALUES (1, NULL::integer, 1::smallint, 'buy', NULL::timestamp),
                 (1, 1, NULL, 'buy', NULL), (1, 1, 1::smallint, NULL, NULL);
CREATE INDEX ON "Odd ""Name""; --" ("Who?");
SELECT dpt_define('it''s odd', '"Odd ""Name""; --"', 'BUY', 'Who?', 'select', 'What ''it'' was', '1') \gset
SELECT same_model('it''s odd', 'nor do spellings, repeats, NULLs, extra columns and quoted names');
SELECT is(top(2, 'it''s odd'), top(2), 'and their live lookup works');

CREATE SCHEMA "Sales";
CREATE TYPE "Sales".kind AS ENUM ('view', 'cart', 'buy');
CREATE DOMAIN "Sales".id AS bigint;
CREATE VIEW "Sales".log AS
SELECT user_id::"Sales".id "Customer_ID", item_id product_id, behavior::"Sales".kind event_type,
       extract(epoch FROM ts) created_at FROM shop;
SELECT same_model('"Sales".log', 'a view in a schema, with a domain, an enum and other usual names');

CREATE VIEW loosely AS
SELECT user_id "User ID", item_id sku, behavior "behaviorType", ts "time", 1 session_id FROM shop;
SELECT same_model('loosely', 'names in other spellings');
CREATE VIEW digits AS
SELECT user_id userid, item_id, replace(behavior, 'buy', 'bought') action, extract(epoch FROM ts)::bigint::text ts FROM shop;
SELECT same_model('digits', 'another name for a purchase, and Unix time as text');
CREATE VIEW written AS SELECT user_id, item_id, behavior, to_json(ts) #>> '{}' ts FROM shop;
SELECT same_model('written', 'timestamps as text');

CREATE TABLE views AS SELECT user_id, item_id, ts FROM shop WHERE behavior = 'view';
CREATE TABLE carts AS SELECT user_id, item_id, ts FROM shop WHERE behavior = 'cart';
CREATE TABLE orders AS SELECT row_number() OVER () id, user_id, item_id, ts FROM shop WHERE behavior = 'buy';
CREATE TABLE order_lines AS SELECT id, item_id FROM orders;
ALTER TABLE orders DROP item_id;
CREATE VIEW united AS
SELECT *, 'view' behavior FROM views UNION ALL SELECT *, 'cart' FROM carts
UNION ALL SELECT user_id, item_id, ts, 'buy' FROM orders JOIN order_lines USING (id);
SELECT same_model('united', 'one table per behavior');
CREATE INDEX ON views (user_id);
CREATE INDEX ON carts (user_id);
CREATE INDEX ON orders (user_id);
SELECT ok(NOT live, 'which is not live while one table lacks an index') FROM dpt_models WHERE model = 'united';
CREATE INDEX ON order_lines (id);

CREATE TABLE parted (LIKE shop) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ('2024-01-07');
CREATE TABLE late PARTITION OF parted DEFAULT;
CREATE INDEX ON parted (user_id, ts);
INSERT INTO parted TABLE shop;
SELECT same_model('parted', 'partitions');
SELECT set_eq('SELECT model FROM dpt_models WHERE live', ARRAY['it''s odd', 'united', 'parted'],
              'views and partitions are live through the indexes behind them');
SELECT is(top(2, model), top(2), 'with the same lists: ' || model) FROM unnest('{united,parted}'::text[]) model;

CREATE MATERIALIZED VIEW frozen AS TABLE shop;
SELECT same_model('Frozen', 'a materialized view, named in another case');

SELECT train_on('purchases', 'SELECT user_id, item_id, ts::date FROM shop') \gset
SELECT is(behaviors, '{buy}', 'with no behavior column, every row is a purchase')
FROM dpt_versions WHERE model = 'purchases';
SELECT train_on('timeless', 'SELECT user_id, item_id, behavior FROM shop') \gset
SELECT train_on('sometimes', $$SELECT user_id, item_id, behavior,
    (ARRAY[NULL, 'NaN', 'Infinity', 5, 6]::float8[])[1 + draw(5, item_id::integer)] ts FROM shop$$) \gset
SELECT is(cardinality(top(2, model)), 10, 'time may be absent: ' || model)
FROM unnest('{purchases,timeless,sometimes}'::text[]) model;

SELECT train_on('chosen', 'TABLE shop', '{"behaviors": ["Cart", "buy"]}') \gset
SELECT train_on('unviewed', $$SELECT * FROM shop WHERE behavior <> 'view'$$) \gset
SELECT is(fingerprint('chosen'), fingerprint('unviewed'), 'the option behaviors leaves out the others');

SELECT train_on('recent', $$SELECT * FROM shop WHERE ts >= (SELECT max(ts) - interval '120 hours' FROM shop)$$) \gset
SELECT train_on('windowed', 'TABLE shop', '{"window": "5 days"}') \gset
SELECT train_on('in_seconds', 'TABLE "Sales".log', '{"window": 432000}') \gset
SELECT is(fingerprint(model), fingerprint('recent'), 'the option window keeps recent events: ' || model)
FROM unnest('{windowed,in_seconds}'::text[]) model;
SELECT refuses($$SELECT dpt_train('timeless', '{"window": "5 days"}')$$, '22023', 'time column',
               'a window needs time');

TRUNCATE shuffled;
INSERT INTO shuffled SELECT * FROM shop WHERE user_id <= 7;
SELECT dpt_train('shuffled', quick('{"activate": true}')) \gset
SELECT is(users, 7::bigint, 'training sees what the open transaction did')
FROM dpt_versions WHERE model = 'shuffled' AND active;

\ir end.psql
