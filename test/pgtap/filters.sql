-- filter, max_per, boost, skip and among_behaviors, on more items than one round of candidates holds.
\ir begin.psql

CREATE EXTENSION citext;
CREATE COLLATION ignore_accents (provider = icu, locale = 'und-u-ks-level1-kc-true', deterministic = false);
CREATE TYPE size AS ENUM ('small', 'large');
CREATE TABLE "Big ""Catalog""" AS
SELECT id::smallint AS "SKU", 'c' || id % 7 AS category, id / 8 AS parent_id,
       CASE WHEN id % 1000 = 999 THEN 'rare' WHEN id % 10 > 0 THEN 'common' END AS brand,
       (draw(5000, id) - 100) / 100.0 AS price, (id / 10.0)::real AS weight, id * 7 % 100 AS rating,
       ARRAY['t' || id % 2, 't' || id % 5, NULL] AS tags, ARRAY[id % 40, id % 11] AS sizes,
       id % 3 = 0 AS on_sale, (enum_range(NULL::size))[1 + id % 2] AS size,
       date '2020-01-01' + id AS released, timestamptz '2020-01-01 00:00+00' + id * interval '1 hour' AS seen,
       (ARRAY['帐篷', 'Палатка', $$'); DROP TABLE shop; --$$])[1 + id % 3] AS "it's a ""name""",
       ('Red' || id % 4)::citext AS color, ('p' || id % 4)::char(5) AS padded,
       md5((id % 9)::text)::uuid AS maker, 9007199254740992 + id % 2 AS big, (id % 5)::money AS fee,
       (ARRAY['Nestlé', 'Nestle', 'NESTLE', 'Other'])[1 + id % 4] COLLATE ignore_accents AS supplier,
       concat_ws(', ', 'g' || id % 2, 'h' || nullif(id % 3, 0)) AS genres,
       1 AS constant, point(id, id) AS place
FROM generate_series(1, 4000) id;
CREATE VIEW goods AS SELECT "SKU"::bigint AS id, * FROM "Big ""Catalog""";

INSERT INTO shop
SELECT 1000 + u, 100 + u % 30 * 100 + draw(100, u, n), (ARRAY['view', 'buy'])[1 + n % 2],
       '2024-01-01'::timestamptz + n * interval '1 day'
FROM generate_series(1, 400) u, generate_series(1, 12) n;
SELECT dpt_train('shop', quick('{"cases": 100, "sequence_dim": 0}')) \gset
SELECT refuses($$SELECT dpt_recommend(2, filter => '{"brand": "rare"}')$$, '55000', 'dpt_catalog',
               'a filter needs a catalog');
SELECT dpt_catalog('shop', '"Big ""Catalog"""'),
       dpt_train('shop', quick('{"activate": true, "cases": 500, "sequence_steps": 4}')) \gset

SELECT bag_eq(format('SELECT item_id FROM dpt_recommend(NULL::bigint, 5000, filter => %L)', filter),
              'SELECT id FROM goods WHERE ' || condition, filter)
FROM (VALUES
    ('{"brand": "rare"}', $$brand = 'rare'$$),
    ('{"brand": "common", "category": ["c1", "c3", "none"]}', $$brand = 'common' AND category IN ('c1', 'c3')$$),
    ('{"brand": [null, "rare"]}', $$brand IS DISTINCT FROM 'common'$$),
    ('{"brand": []}', 'false'), ('{}', 'true'), ('null', 'true'),
    ('{"price": {"min": -0.5, "max": 31.07}}', 'price BETWEEN -0.5 AND 31.07'),
    ('{"price": {"min": "40", "max": null}}', 'price >= 40'),
    ('{"price": {"min": 9, "max": 1}}', 'false'),
    ('{"weight": 19.9}', 'id = 199'),
    ('{"rating": {"min": 2.5, "max": 1e30}}', 'rating >= 3'), ('{"rating": 2.5}', 'false'),
    ('{"tags": ["t1", "t4"]}', $$tags && '{t1,t4}'$$),
    ('{"sizes": {"min": 5, "max": 30}}', 'id % 40 BETWEEN 5 AND 30 OR id % 11 >= 5'),
    ('{"on_sale": true, "size": "large", "constant": 1}', $$on_sale AND size = 'large'$$),
    ('{"released": {"max": "2020-02-01"}}', $$released <= '2020-02-01'$$),
    ('{"seen": {"max": "2020-01-02T02:00+02"}}', 'id <= 24'),
    ($${"it's a \"name\"": ["帐篷", "'); DROP TABLE shop; --"]}$$, 'id % 3 <> 1'),
    ('{"color": "rED1", "padded": "p1   "}', 'id % 4 = 1'),
    (jsonb_build_object('maker', upper(md5('2')))::text, 'id % 9 = 2'),
    ('{"big": 9007199254740993, "fee": {"max": 1}}', 'id % 2 = 1 AND id % 5 <= 1'),
    ('{"supplier": "Nestle"}', $$supplier = 'Nestle'$$), ('{"genres": "g0, h1"}', 'id % 6 = 4'),
    ('{"brand": {"not": "common"}}', $$brand IS DISTINCT FROM 'common'$$),
    ('{"brand": {"not": ["common", null]}}', $$brand <> 'common'$$),
    ('{"rating": {"min": 90, "not": [{"min": 92, "max": 95}, {"min": 94, "max": 97}]}}', 'rating IN (90, 91, 98, 99)'),
    ('{"tags": {"all": ["t0", "t1"]}}', $$tags @> '{t0,t1}'$$),
    ('{"tags": {"all": ["t1"], "not": "t4"}}', $$tags @> '{t1}' AND NOT tags @> '{t4}'$$),
    ('{"SKU": [7, 4000]}', 'id IN (7, 4000)')
) cases (filter, condition);

SELECT refuses(format('SELECT dpt_recommend(2, %s => %L)', argument, value), state, pattern,
               argument || ' ' || value)
FROM (VALUES
    ('filter', '{"colour": 1}', '42703', '"colour".*"color"'), ('filter', '{"place": 1}', '42703', 'usable type'),
    ('filter', '[1]', '22023', 'JSON object'), ('filter', '{"price": [[1]]}', '22023', '"price"'),
    ('filter', '{"price": {"below": 1}}', '22023', '"min"'), ('filter', '{"price": "cheap"}', '22P02', 'cheap.*"price"'),
    ('filter', '{"brand": {"min": "a"}}', '42804', '"brand"'),
    ('filter', '{"brand": {"all": ["a"]}}', '42804', 'not an array'), ('filter', '{"tags": {"all": "a"}}', '22023', '"all"'),
    ('filter', '{"genres": "g0"}', '42804', 'string_to_array'), ('boost', '{"genres": {"h1": 2}}', '42804', 'string_to_array'),
    ('boost', '{"price": {"max": 20}}', '22023', 'factor'), ('boost', '{"price": {"power": 11}}', '22023', 'power'),
    ('boost', '{"released": {"power": 1}}', '42804', 'not a number'),
    ('max_per', '{"brand": 0}', '22023', 'from 1'), ('max_per', '{"brand": 1.5}', '22023', 'whole'),
    ('max_per', '{"colour": 1}', '42703', 'max_per'),
    ('boost', '{"brand": 2}', '22023', 'factor'), ('boost', '{"brand": {"rare": 0}}', '22023', 'factor'),
    ('boost', '{"brand": {"rare": 1e99}}', '22023', 'factor'), ('skip', '-1', '22023', 'skip')
) cases (argument, value, state, pattern);

SELECT refuses(format('SELECT %s => %L)', call, format('{"brand": [%s1]}', repeat(element, count))), '54000',
               '1048576 bytes', format('%s with %s times %s', call, count, element))
FROM unnest(ARRAY['dpt_recommend(2, filter', 'dpt_similar(2, max_per', 'dpt_recommend(2, boost', $$dpt_train('shop', options$$]) call,
     (VALUES ('1e131071,', 9), ('"a",', 250000)) sizes (element, count);
SELECT refuses(format('SELECT %s => %L)', call, format(template, repeat('9', 9999))), state, '"9{100}\.\.\."',
               'an error quotes only the start of a long value in ' || template)
FROM (VALUES ('dpt_recommend(2, filter', '{"%s": 1}', '42703'), ('dpt_recommend(2, filter', '{"weight": %s}', '22001'),
             ($$dpt_train('shop', options$$, '{"%s": 1}', '22023'), ($$dpt_train('shop', options$$, '{"dim": %s}', '22023')
) cases (call, template, state);

SELECT is((SELECT count(*) FROM dpt_recommend(1001, filter => '{"brand": "rare"}')), 4::bigint,
          'a user gets all four items that match, though none is near the history');
SELECT is((SELECT count(*) FROM dpt_similar(7, filter => '{"category": "c2"}') JOIN goods ON id = item_id
           WHERE category = 'c2'), 10::bigint, 'similar items are filtered too');

SELECT results_eq(format($$SELECT count(*), count(DISTINCT category)
                           FROM dpt_recommend(%s::bigint, max_per => '{"category": 1}') JOIN goods ON id = item_id$$, who),
                  'VALUES (7::bigint, 7::bigint)', 'one per category gives every category to user ' || who)
FROM unnest('{1001,9999}'::bigint[]) who;
SELECT results_eq($$SELECT item_id FROM dpt_recommend(1001, 20, filter => '{"SKU": {"min": 200, "max": 399}}',
                                                      max_per => '{"parent_id": 2}')$$,
                  $$SELECT item_id FROM (
                        SELECT item_id, rank, row_number() OVER (PARTITION BY item_id / 8 ORDER BY rank)
                        FROM dpt_recommend(1001, 200, filter => '{"SKU": {"min": 200, "max": 399}}')) r
                    WHERE row_number <= 2 ORDER BY rank LIMIT 20$$,
                  'a cap keeps the best variants of each product');
SELECT results_eq($$SELECT brand, count(*) FROM dpt_recommend(1001, 5000, max_per => '{"brand": 3}', exclude_behaviors => '{}')
                    JOIN goods ON id = item_id GROUP BY 1 ORDER BY 1$$,
                  $$VALUES ('common', 3::bigint), ('rare', 3), (NULL, 400)$$, 'NULL is not a value that items share');
SELECT is((SELECT max(count) FROM (
               SELECT count(DISTINCT id) FROM dpt_similar(7, 50, max_per => '{"sizes": 2}')
               JOIN goods ON id = item_id, unnest(sizes) s GROUP BY s) c),
          2::bigint, 'a cap on an array counts each element');

SELECT ok(bool_and(abs(boosted.score - plain.score - ln(factor)) < 0.001) AND count(*) = 30, 'boosts multiply the odds')
FROM dpt_recommend(1001, 30, among => ARRAY(SELECT generate_series(1, 30))) plain
JOIN dpt_recommend(1001, 30, among => ARRAY(SELECT generate_series(1, 30)),
                   boost => '{"on_sale": {"true": 3}, "tags": {"t4": 0.5, "none": 9}}') boosted USING (item_id),
LATERAL (SELECT CASE item_id % 3 WHEN 0 THEN 3 ELSE 1 END * CASE item_id % 5 WHEN 4 THEN 0.5 ELSE 1 END) f (factor);
SELECT ok(bool_and(abs(boosted.score - plain.score - ln(factor)) < 0.001) AND count(*) = 30, 'so do ranges and powers')
FROM dpt_recommend(1001, 30, among => ARRAY(SELECT generate_series(1, 30))) plain
JOIN dpt_recommend(1001, 30, among => ARRAY(SELECT generate_series(1, 30)),
                   boost => '{"released": {"max": "2020-01-11", "factor": 3}, "weight": {"power": -2},
                              "sizes": {"min": 2, "max": 15, "factor": 5}}') boosted USING (item_id)
JOIN goods ON id = item_id,
LATERAL (SELECT CASE WHEN id <= 10 THEN 3 ELSE 1 END / weight ^ 2
                * CASE WHEN sizes && ARRAY(SELECT generate_series(2, 15)) THEN 5 ELSE 1 END) f (factor);
-- Two columns, since the odds of this user's best item exceed theirs by more than one boost's limit.
SELECT cmp_ok(item_id, '>=', 3900::bigint, 'a power reaches past the candidates')
FROM dpt_recommend(1001, 1, boost => '{"SKU": {"min": 3900, "power": 2}, "weight": {"min": 390, "power": 3}}');
SELECT bag_eq(format($$SELECT item_id FROM dpt_recommend(%s::bigint, 4,
                           boost => '{"brand": {"rare": 1e6, "common": 2e-6}, "rating": {"93": 1e6}}',
                           filter => '{"brand": ["rare", "common"]}')$$, who),
              $$SELECT id FROM goods WHERE brand = 'rare'$$, 'a boost reaches past the candidates of user ' || who)
FROM unnest('{1001,9999}'::bigint[]) who;

-- Whether pages of this size add up to the one long list.
CREATE FUNCTION pages_add_up(call text, size integer) RETURNS text LANGUAGE sql
RETURN results_eq(format('SELECT r.* FROM generate_series(0, 299, %s) skip, ', size) || format(call, size, 'skip')
                  || ' r ORDER BY skip, rank',
                  'SELECT * FROM ' || format(call, 300, 0), format(call, size, '...'));
SELECT pages_add_up(call, size)
FROM unnest('{5,25}'::integer[]) size, (VALUES
    ('dpt_recommend(1001, %s, skip => %s)'), ('dpt_recommend(9999, %s, skip => %s)'), ('dpt_similar(150, %s, skip => %s)'),
    ($$dpt_recommend(2, %s, skip => %s, max_per => '{"parent_id": 1}', boost => '{"category": {"c1": 5}}')$$)) calls (call);
SELECT results_eq($$SELECT count(*), count(DISTINCT item_id), count(*) FILTER (WHERE score > before)
                    FROM (SELECT *, lag(score) OVER (ORDER BY rank) AS before
                          FROM dpt_recommend(1001, 5000, exclude_behaviors => '{}')) r$$,
                  'VALUES (4000::bigint, 4000::bigint, 0::bigint)', 'the whole list has each item once, by falling score');
SELECT is_empty('SELECT dpt_recommend(2, 2147483647, skip => 2147483647)', 'a page past the end is empty');

SELECT bag_eq($$SELECT item_id FROM dpt_recommend(2, 99, among_behaviors => '{buy}', exclude_behaviors => '{}')$$,
              $$SELECT DISTINCT item_id FROM shop WHERE user_id = 2 AND behavior = 'buy'$$, 'buy it again');
SELECT bag_eq($$SELECT item_id FROM dpt_recommend(2, 99, among_behaviors => '{*}', exclude_behaviors => '{buy}')$$,
              $$SELECT item_id FROM shop WHERE user_id = 2 GROUP BY 1 HAVING every(behavior <> 'buy')$$,
              'touched in any way, but not bought');
SELECT bag_eq($$SELECT item_id FROM dpt_recommend(2, 5000, exclude_behaviors => '{*}')$$,
              'SELECT id FROM goods EXCEPT SELECT item_id FROM shop WHERE user_id = 2', 'new to the user');
SELECT is_empty($$SELECT dpt_recommend(NULL::bigint, among_behaviors => '{*}')
                  UNION ALL SELECT dpt_recommend(2, among_behaviors => '{}')$$, 'no user or no behavior gives no item');

CREATE ROLE storefront;
SELECT dpt_grant('shop', 'storefront') \gset
GRANT SELECT (brand) ON "Big ""Catalog""" TO storefront;
SET ROLE storefront;
SELECT isnt_empty($$SELECT dpt_recommend(2, filter => '{"brand": "rare"}')$$, 'a role may name a column that it can read');
SELECT refuses(format('SELECT dpt_recommend(2, %s)', argument), '42501', 'GRANT SELECT \(price\)', 'but no other: ' || argument)
FROM unnest(ARRAY[$$filter => '{"price": 1}'$$, $$max_per => '{"price": 1}'$$, $$boost => '{"price": {}}'$$]) argument;
SELECT refuses($$SELECT dpt_catalog('shop', NULL)$$, '42501', 'owner', 'and it cannot detach the catalog');
RESET ROLE;

-- Every column meets every odd value in every place, and answers with a list or a proper error.
CREATE FUNCTION outcome(argument text, value jsonb) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT dpt_recommend(1, 3, %L, %I => $1)', 'shop', argument) USING value;
    RETURN 'list';
EXCEPTION WHEN data_exception OR undefined_column OR datatype_mismatch THEN
    RETURN 'refusal';
END
$$;
SELECT set_eq($fuzz$
    SELECT outcome(argument, jsonb_build_object(name, format(place, odd)::jsonb))
    FROM (SELECT attname::text FROM pg_attribute WHERE attrelid = '"Big ""Catalog"""'::regclass AND attnum > 0) c (name),
         (VALUES ('filter', '%s'), ('filter', '[%s, 1]'), ('filter', '{"min": %s}'),
                 ('filter', '{"min": 1, "max": %s}'), ('max_per', '%s'), ('boost', '%s'),
                 ('boost', '{"1": %s}'), ('filter', '{"not": %s}'), ('filter', '{"all": [%s]}'),
                 ('boost', '{"power": %s}'), ('boost', '{"min": %s, "factor": 2}')) p (argument, place),
         jsonb_array_elements('[null, true, 0, -1, 0.5, 1e400, -1e400, 1e-400, 9223372036854775808, "", "NaN",
                                "infinity", "2020-13-01", "\\", [], [[]], {}, {"": {}}]') odd$fuzz$,
    ARRAY['list', 'refusal'], 'no odd argument raises an internal error');

\ir end.psql
