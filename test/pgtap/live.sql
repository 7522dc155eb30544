-- Events that arrive after training.
\ir begin.psql

SELECT dpt_train('shop', quick()) \gset
CREATE FUNCTION happens(who bigint, item bigint, what text) RETURNS void LANGUAGE sql
AS $$ INSERT INTO shop VALUES (who, item, what, '2024-01-15') $$;
CREATE FUNCTION is_live(name text) RETURNS boolean LANGUAGE sql
RETURN (SELECT live FROM dpt_models WHERE model = name);

CREATE TABLE stored AS SELECT u, r.* FROM generate_series(1, 200) u, dpt_recommend(u) r;
SELECT (top(2))[1] AS first, (top(2))[2] AS second \gset
CREATE INDEX ON shop (ts, user_id);
CREATE INDEX ON shop (user_id) WHERE behavior = 'view';
SELECT ok(NOT is_live('shop'), 'indexes that cannot find a user''s rows do not count');
SELECT happens(2, :first, ' Buy') \gset
SELECT is((top(2))[1], :first::bigint, 'without an index, the stored history serves');

CREATE INDEX by_user ON shop (user_id, ts);
SELECT ok(is_live('shop'), 'an index turns live events on');
SELECT ok(:first <> ALL (top(2, k => 100)), 'a purchase is gone from the next call');

ALTER TABLE shop ENABLE ROW LEVEL SECURITY;
SET plan_cache_mode = force_custom_plan;
SELECT top(2) AS planned \gset
SET row_security = off;
SELECT is(top(2), :'planned', 'a lookup may be planned again under force_custom_plan');
RESET row_security;
RESET plan_cache_mode;
ALTER TABLE shop DISABLE ROW LEVEL SECURITY;
SELECT happens(2, :second, 'cart') \gset
SELECT ok(:second = ANY (top(2)), 'an item only put in the cart stays');
SELECT bag_eq('SELECT u, r.* FROM generate_series(3, 200) u, dpt_recommend(u) r',
              'SELECT * FROM stored WHERE u >= 3', 'unchanged users get unchanged lists');

SELECT happens(4, 70, 'view') \gset
SELECT results_ne('SELECT score FROM dpt_recommend(4)', 'SELECT score FROM stored WHERE u = 4',
                  'a click changes the list at once');
SELECT count(happens(500, tent, 'view')), count(happens(501, tent + 40, 'view'))
FROM generate_series(1, 3) tent \gset
SELECT ok(40 >= ALL (top(500, k => 3)), 'a newcomer who clicks three tents gets camping items');
SELECT ok(40 < ALL (top(501, k => 3)), 'and another gets kitchen items');
SELECT happens(502, 9999, 'view'), happens(502, 1, 'wish'), happens(502, NULL, NULL) \gset
SELECT is(top(502), top(NULL), 'unknown items and behaviors, and NULLs, are passed over');

-- The purchase is not in the stored history, and is older than any event that a lookup reads.
CREATE FUNCTION bury_a_purchase(name text, buy text, view text) RETURNS SETOF text
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($insert$INSERT INTO %1$I SELECT 600, 1 + n %% 3, %3$L,
                               '2024-02-01'::timestamptz + n * interval '1 s'
                           FROM generate_series(1, 5000) n;
                           INSERT INTO %1$I VALUES (600, 7, %2$L, '2020-01-01'), (600, 8, %2$L, NULL)
                   $insert$, name, buy, view);
    RETURN NEXT bag_eq(format('SELECT unnest(top(600, %L, 100))', name),
                       'SELECT n::bigint FROM generate_series(1, 84) n WHERE n NOT IN (7, 8)',
                       'a purchase under thousands of clicks stays out: ' || name);
END
$$;
CREATE TYPE kind AS ENUM ('View', 'cart', 'BUY');
CREATE TABLE with_enum AS
SELECT user_id, item_id, replace(replace(behavior, 'view', 'View'), 'buy', 'BUY')::kind behavior, ts
FROM shop WHERE user_id > 2 AND user_id <= 200;
CREATE TABLE with_numbers AS
SELECT user_id, item_id, array_position(enum_range(behavior), behavior)::smallint behavior, ts FROM with_enum;
CREATE INDEX ON with_enum USING hash (user_id);
CREATE INDEX ON with_numbers (user_id);
SELECT dpt_define('with_numbers', 'with_numbers', '3') \gset
SELECT dpt_train('with_enum', quick()), dpt_train('with_numbers', quick()) \gset
SELECT bury_a_purchase('shop', E'BUY\t', 'view');
SELECT bury_a_purchase('with_enum', 'BUY', 'View');
SELECT bury_a_purchase('with_numbers', '3', '1');
CREATE TABLE collated AS
SELECT user_id, item_id, replace(behavior, 'buy', 'Échange') COLLATE "C" behavior, ts FROM shop WHERE user_id <= 200;
CREATE INDEX ON collated (user_id);
SELECT dpt_define('collated', 'collated', 'Échange'), dpt_train('collated', quick()) \gset
SELECT bury_a_purchase('collated', 'Échange', 'view');

CREATE FUNCTION rows_fetched() RETURNS bigint LANGUAGE sql
RETURN (SELECT idx_tup_fetch + seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'shop');
INSERT INTO shop SELECT 600, 4, 'view', '2024-03-01'::timestamptz + n * interval '1 s'
FROM generate_series(1, 100000) n;
CREATE INDEX by_behavior ON shop (user_id, lower(btrim(behavior, E' \t\r\n')), item_id, ts);
ANALYZE shop;
SELECT rows_fetched() AS before \gset
SELECT top(600) \gset
SELECT ok(rows_fetched() - :before BETWEEN 1000 AND 2100,
          'with the advised indexes, a crawler costs a bounded number of rows');
INSERT INTO shop SELECT 600, 11 + n % 20, 'buy', '2024-01-20'::timestamptz + n * interval '1 s'
FROM generate_series(1, 20000) n;
SELECT rows_fetched() AS before \gset
SELECT bag_eq('SELECT unnest(top(600, k => 100))',
              'SELECT n::bigint FROM generate_series(1, 84) n WHERE n NOT IN (7, 8) AND n NOT BETWEEN 11 AND 30',
              'all purchases of an account with very many are left out');
SELECT ok(rows_fetched() - :before < 3200, 'at a cost that follows its items');
CREATE TABLE by_item AS SELECT * FROM dpt_recommend(600, 100, 'shop');
DROP INDEX by_behavior;
SELECT results_eq($$SELECT * FROM dpt_recommend(600, 100, 'shop')$$, 'TABLE by_item', 'the index changes no list');

SELECT dpt_define('shop', 'shop', options => '{"live": false}') \gset
SELECT is((top(2))[1], :first::bigint, 'the option live turns it off');
CREATE TEMPORARY TABLE fleeting AS SELECT * FROM shop WHERE user_id <= 200;
CREATE INDEX ON fleeting (user_id);
SELECT dpt_define('shop', 'fleeting') \gset
SELECT ok(NOT is_live('shop') AND (top(2))[1] = :first, 'a temporary source is not live');
CREATE TABLE unindexed AS TABLE fleeting;
SELECT dpt_define('shop', 'unindexed', options => '{"live": true}') \gset
SELECT ok(is_live('shop') AND :first <> ALL (top(2)), 'the option live turns it on without an index');
DROP TABLE unindexed;
SELECT refuses('SELECT top(2)', '42P01', 'dpt_define', 'and then a lost source is an error');

SELECT dpt_define('shop', 'shop') \gset
ALTER TABLE shop RENAME TO renamed;
SELECT is((top(2))[1], :first::bigint, 'otherwise serving goes on after a rename');
CREATE TABLE shop (LIKE renamed INCLUDING INDEXES);
INSERT INTO shop VALUES (2, :first, 'buy');
SELECT is((top(2))[1], :first::bigint, 'and never reads another table of the old name');
SELECT matches(why_not_live, 'replaced by another table', 'dpt_models says why')
FROM dpt_models WHERE model = 'shop';
SELECT refuses($$SELECT dpt_train('shop')$$, '42P01', 'replaced.*dpt_define', 'as does training');
SELECT dpt_define('shop', 'renamed') \gset
SELECT ok(:first <> ALL (top(2)), 'dpt_define follows the table, with no retraining');

ALTER TABLE renamed ALTER item_id TYPE text, ALTER ts TYPE date;
SELECT ok(:first <> ALL (top(2)), 'columns may change their type');
ALTER TABLE renamed DROP behavior;
SELECT is((top(2))[1], :first::bigint, 'serving goes on without a column');
SELECT refuses($$SELECT dpt_train('shop')$$, '42703', 'behavior_column', 'and training names it');
DROP TABLE renamed;
SELECT is((top(2))[1], :first::bigint, 'serving goes on without the table');

CREATE VIEW circular AS
SELECT user_id, item_id, behavior FROM fleeting WHERE user_id <> ALL (top(1, 'with_enum'));
SELECT refuses($$SELECT dpt_train('circular')$$, '0A000', 'cannot call dpt', 'a source cannot call dpt');

\ir end.psql
