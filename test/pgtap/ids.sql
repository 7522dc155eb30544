-- Ids of every type come back unchanged.
\ir begin.psql

CREATE FUNCTION keeps_ids(name text, type text, ids text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    -- Each id is an item, and a user who bought that item.
    PERFORM train_on(name, format('SELECT id user_id, id item_id FROM unnest(%L::%s[]) id', ids, type));
    FOR indexed IN 0..1 LOOP
        RETURN NEXT bag_eq(
            format('SELECT id, item_id FROM unnest(%L::text[]) id, dpt_recommend(id, 99, %L)', ids, name),
            format('SELECT * FROM unnest(%1$L::text[]) a, unnest(%1$L::text[]) b WHERE a <> b', ids),
            name || CASE indexed WHEN 1 THEN ', live' ELSE '' END);
        EXECUTE format('CREATE INDEX ON %I (user_id)', name);
    END LOOP;
END
$$;

SELECT keeps_ids('texts', 'text', ARRAY['007', '7', '', ' ', 'café', 'CAFÉ', 'o''clock "x"', '帐篷', repeat('x', 1024)]);
SELECT keeps_ids('bigints', 'bigint',
                 '{-9223372036854775808,-1,0,9007199254740992,9007199254740993,9223372036854775807}');
SELECT keeps_ids('numerics', 'numeric', '{-20,-3,0,5,10,123456789012345678901234567890}');
SELECT keeps_ids('padded', 'char(5)', '{a,bb,ccc}');
SELECT keeps_ids('uuids', 'uuid', '{00000000-0000-0000-0000-000000000000,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}');
SELECT is((SELECT count(*) FROM dpt_models WHERE live), 5::bigint, 'each type can be looked up by index');
SELECT cmp_ok(bytes, '<', 1000000::bigint, 'size follows the count of ids, not their values')
FROM dpt_versions WHERE model = 'bigints';

SELECT results_eq($$SELECT item_id FROM dpt_recommend(0, 1, 'bigints', '{9007199254740993}')$$,
                  'VALUES (9007199254740993)', 'the bigint form returns bigints');
SELECT results_eq($$SELECT item_id FROM dpt_recommend('00000000-0000-0000-0000-000000000000'::uuid, 9, 'uuids')$$,
                  $$VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid)$$, 'the uuid form returns uuids');
SELECT is((SELECT count(*) FROM dpt_recommend('{A0EEBC999C0B4EF8BB6D6BB9BD380A11}', 9, 'uuids')),
          1::bigint, 'the text form reads other spellings of a uuid');
SELECT is((SELECT count(*) FROM dpt_recommend('005.00', 9, 'numerics')), 5::bigint, 'and of a number');
SELECT is((SELECT count(*) FROM dpt_recommend(id, 99, model)), items,
          format('%L is an unknown user of %s', id, model))
FROM dpt_versions, unnest('{nonsense,99999999999999999999,5.5}'::text[]) id
WHERE model IN ('bigints', 'numerics', 'uuids');

SELECT refuses($$SELECT top(7, 'texts')$$, '42804', 'text form', 'a form of another type points to the text form');
SELECT refuses($$SELECT top(5, 'numerics')$$, '22003', 'text form', 'as does a number too large for bigint');

SELECT train_on('mixed', $$SELECT user_id, 'sku' || item_id item_id, behavior FROM shop$$) \gset
SELECT is((SELECT count(*) FROM dpt_recommend(2::text, 10, 'mixed') WHERE item_id LIKE 'sku%'), 10::bigint,
          'users and items may differ in type');

SELECT refuses($$SELECT train_on('t', 'SELECT 1.5 user_id, 1 item_id')$$, '22000', '1.5.*whole', 'a fraction is no id');
SELECT refuses($$SELECT train_on('t', 'SELECT 1 user_id, ''NaN''::numeric item_id')$$, '22000', 'NaN', 'nor is NaN');
SELECT refuses($$SELECT train_on('t', 'SELECT 1::real user_id, 1 item_id')$$, '42804', 'user_id::text', 'nor a float');
SELECT refuses($$SELECT train_on('t', 'SELECT repeat(''x'', 9999) user_id, 1 item_id')$$, '54000', '1024',
               'the limit on an id''s length is stated');

\ir end.psql
