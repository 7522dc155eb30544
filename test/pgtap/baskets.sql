-- The argument basket.
\ir begin.psql

SELECT dpt_train('shop', quick()) \gset
CREATE FUNCTION with_basket(who bigint, basket bigint[], k integer DEFAULT 10) RETURNS bigint[] LANGUAGE sql
RETURN ARRAY(SELECT item_id FROM dpt_recommend(who, k, 'shop', exclude_behaviors => '{}', basket => basket) ORDER BY rank);

SELECT cmp_ok((SELECT count(*) FROM unnest(with_basket(NULL, ARRAY[item, item + 1])) listed
               WHERE listed > 80 OR (listed > 40) = (item > 40)), '>=', 8::bigint, 'a basket steers the list of nobody')
FROM (VALUES (7), (47)) items (item);
SELECT is(with_basket(9999, '{7,19}'), with_basket(NULL, '{7,19}'), 'and that of an unknown user');
SELECT isnt(with_basket(2, '{47,59}'), with_basket(2, NULL), 'and that of a known one');
SELECT is(with_basket(2, '{19,NULL,7,9999,19}'), with_basket(2, '{7,19}'), 'order, repeats and unknown ids change nothing');
SELECT is(with_basket(2, '{}') || with_basket(2, '{9999}'), with_basket(2, NULL) || with_basket(2, NULL),
          'an empty basket is none');
SELECT set_eq('SELECT unnest(with_basket(2, ARRAY(SELECT generate_series(1, 80)::bigint), 99))',
              'SELECT generate_series(81, 84)', 'all items of a huge basket are left out');
SELECT is(ARRAY(SELECT item_id::bigint FROM dpt_recommend('2', exclude_behaviors => '{}', basket => '{7,19}')),
          with_basket(2, '{7,19}'), 'the text form takes a basket');

-- Phones 0 to 39 come in pairs of variants, and each ten are of one brand. Case 100 + n fits the
-- phones 2n and 2n + 1. Shoppers compare a brand's phones, and buy one, often with its case.
CREATE TEMPORARY VIEW looks AS
SELECT u AS user_id, look, draw(4, u) * 10 + draw(10, u, look) AS phone,
       '2024-01-01'::timestamptz + draw(1000, u, 0) * interval '1 hour' + look * interval '5 min' AS ts
FROM generate_series(1, 800) u, generate_series(1, 3) look;
-- After the 6 steps of quick(), the vectors hardly tell a case from a phone of the same brand.
SELECT train_on('phones', $$
    SELECT user_id, item_id, behavior, ts + minutes * interval '1 min' AS ts
    FROM looks, LATERAL (VALUES (phone, 'view', 0, true), (phone # 1, 'view', 1, draw(2, user_id, look, 1) = 0),
                                (100 + phone / 2, 'view', 2, look = 3 AND user_id % 4 > 0),
                                (phone, 'buy', 4, look = 3),
                                (100 + phone / 2, 'buy', 4, look = 3 AND user_id % 4 > 1))
                    steps (item_id, behavior, minutes, happens)
    WHERE happens$$, '{"steps": 30}') \gset

CREATE FUNCTION check_phones(what text) RETURNS SETOF text LANGUAGE sql AS $$
SELECT is(count(*), 40::bigint, 'each phone is often bought together with its case, ' || what)
FROM generate_series(0, 39) phone, dpt_recommend(NULL::bigint, 1, 'phones', basket => ARRAY[phone])
WHERE item_id = 100 + phone / 2
UNION ALL
SELECT is(count(*), 0::bigint, 'that case is none of its alternatives, ' || what)
FROM generate_series(0, 39) phone, dpt_similar(phone, 5, 'phones') WHERE item_id = 100 + phone / 2
UNION ALL
SELECT cmp_ok(count(*), '>=', 180::bigint, 'nine in ten of those are phones of its brand, ' || what)
FROM generate_series(0, 39) phone, dpt_similar(phone, 5, 'phones') WHERE item_id / 10 = phone / 10
UNION ALL
SELECT is(count(*), 40::bigint, 'and its variant is the first of them, ' || what)
FROM generate_series(0, 39) phone, dpt_similar(phone, 1, 'phones') WHERE item_id = phone # 1
$$;
SELECT check_phones('by the events alone');

CREATE TABLE gadgets AS
SELECT DISTINCT item_id, CASE WHEN item_id < 100 THEN 'phone' ELSE 'case' END AS category,
       CASE WHEN item_id < 100 THEN item_id / 10 ELSE (item_id - 100) / 5 END AS brand,
       CASE WHEN item_id < 100 THEN item_id / 2 ELSE item_id END AS parent_id,
       CASE WHEN item_id < 100 THEN 300.0 ELSE 15.0 END + draw(10, item_id::int / 2) AS price
FROM phones;
SELECT dpt_catalog('phones', 'gadgets'), dpt_train('phones', quick('{"steps": 30, "activate": true}')) \gset
SELECT check_phones('with a catalog');

\ir end.psql
