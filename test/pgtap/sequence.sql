-- The sequence encoder in a model: training, serving, refreshing and erasing.
\set test_count 14
\ir begin.psql

-- Each user buys six consecutive items of a ring of 96, so the next item follows the newest one.
CREATE TABLE ring AS
SELECT user_id::bigint, (draw(96, user_id) + step)::bigint % 96 AS item_id, 'buy' AS behavior,
       '2024-01-01 00:00+00'::timestamptz + (draw(24 * 30, user_id, 1) + 24 * step) * interval '1 hour' AS ts
FROM generate_series(1, 500) user_id, generate_series(0, 5) step;
CREATE INDEX ON ring (user_id, ts);
CREATE VIEW newest AS SELECT DISTINCT ON (user_id) user_id, item_id FROM ring ORDER BY user_id, ts DESC;
CREATE FUNCTION has_encoder(model text) RETURNS boolean LANGUAGE sql
RETURN EXISTS (SELECT FROM dpt_private.blocks b
               WHERE b.model = has_encoder.model AND position('sequence.parameters' IN data) > 0);

SELECT dpt_train('ring', quick('{"sequence_dim": 16}')) \gset
SELECT ok(has_encoder('ring'), 'a log with times gets an encoder');
SELECT train_on('untimed', 'SELECT user_id, item_id FROM ring', '{"sequence_dim": 16}') \gset
SELECT ok(NOT has_encoder('untimed') AND cardinality(top(1, 'untimed')) = 10, 'a log without times serves without one');

SELECT cmp_ok(avg(((top(user_id, 'ring', 1))[1] = (item_id + 1) % 96)::integer), '>', 0.9,
              'the first item of a list is the successor of the newest one') FROM newest;

SELECT dpt_train_stage('ring', 3, '{"sequence_steps": 0, "activate": false}') AS untrained \gset
SELECT results_ne($$SELECT score FROM dpt_recommend(1, 10, 'ring')$$,
                  format($$SELECT score FROM dpt_recommend(1, 10, 'ring', version => %s)$$, :untrained),
                  'the training of the encoder reaches the scores');

-- Two unknown users buy the same items in opposite orders.
CREATE TABLE purchases AS
SELECT user_id, item_id, 'buy' AS behavior, '2024-02-05 00:00+00'::timestamptz + step * interval '1 day' AS time
FROM (VALUES (901, '{10,11,50,51}'::bigint[]), (902, '{50,51,10,11}')) u (user_id, items),
     unnest(items) WITH ORDINALITY i (item_id, step);
CREATE TABLE from_argument AS
SELECT user_id, r.*
FROM (SELECT user_id, jsonb_agg(to_jsonb(p) - 'user_id' ORDER BY time) AS events FROM purchases p GROUP BY 1) u,
     dpt_recommend(user_id, 10, 'ring', events => events) r;
INSERT INTO ring TABLE purchases;
SELECT is(top(901, 'ring', 1) || top(902, 'ring', 1), '{52,12}', 'the order of live events decides the list');
SELECT set_eq($$SELECT user_id, r.* FROM generate_series(901, 902) user_id, dpt_recommend(user_id, 10, 'ring') r$$,
              'TABLE from_argument', 'the argument events gives the same scores');

SELECT is(item_id, 51::bigint, 'an explanation cites the newest event first') FROM dpt_explain(901, 52, 'ring', 1);
SELECT cmp_ok(abs(e.gain - (whole.score - reduced.score)), '<', 1e-4::real, 'and its gain is the change of the score')
FROM dpt_explain(901, 52, 'ring') e, dpt_recommend(901, 1, 'ring', '{52}') whole,
     dpt_recommend(903, 1, 'ring', '{52}', at => '2024-02-09 00:00+00',
                   events => (SELECT jsonb_agg(to_jsonb(p) - 'user_id' ORDER BY time) FROM purchases p
                              WHERE user_id = 901 AND item_id <> 50)) reduced
WHERE e.item_id = 50;

SELECT cmp_ok(count(*) FILTER (WHERE item_id BETWEEN 37 AND 39), '>=', 4::bigint,
              'an audience holds the users who are about to reach the item')
FROM dpt_audience(40, 5, 'ring') JOIN newest USING (user_id);

-- The new item 200 follows the items 20 and 21.
INSERT INTO ring
SELECT user_id, item_id, 'buy', '2024-02-06 00:00+00'::timestamptz + step * interval '1 day'
FROM generate_series(1001, 1030) user_id, unnest('{20,21,200}'::bigint[]) WITH ORDINALITY i (item_id, step);
SELECT dpt_refresh('ring') AS refreshed \gset
SELECT dpt_activate('ring', :refreshed) \gset
CREATE FUNCTION list_after(VARIADIC items bigint[]) RETURNS bigint[] LANGUAGE sql
RETURN ARRAY(SELECT item_id FROM dpt_recommend(NULL::bigint, 5, 'ring', events => (
                 SELECT jsonb_agg(jsonb_build_object('item_id', item, 'behavior', 'buy')) FROM unnest(items) item)));
SELECT ok(200 = ANY (list_after(20, 21)), 'after a refresh, a new item follows its predecessors');
SELECT ok(list_after(200) && '{20,21,22}', 'and an event on it leads to its neighbors');

CREATE VIEW other_lists AS
SELECT user_id, r.* FROM generate_series(2, 40) user_id, dpt_recommend(user_id, 10, 'ring') r;
CREATE TABLE before_erasure AS TABLE other_lists;
DELETE FROM ring WHERE user_id = 1;
SELECT is(dpt_forget('ring', 1), 3, 'an erasure reaches the trained and the refreshed versions');
SELECT is(top(1, 'ring'), top(NULL, 'ring'), 'the erased user gets the list of an anonymous one');
SELECT set_eq('TABLE other_lists', 'TABLE before_erasure', 'the other lists stay');

\ir end.psql
