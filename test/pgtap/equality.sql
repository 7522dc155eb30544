-- Ids are equal when their column says so.
\ir begin.psql

CREATE EXTENSION citext;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);

-- Purchases spell both ids in one way, and the other events in another.
CREATE FUNCTION check_type(name text, type text, spelling text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    who text := format(spelling, 42);
    first text;
BEGIN
    EXECUTE format($sql$CREATE TABLE %1$I AS
        SELECT format(s, user_id)::%2$s user_id, format(s, item_id)::%2$s item_id, behavior, ts
        FROM shop, LATERAL (SELECT CASE behavior WHEN 'buy' THEN %3$L ELSE 'ID%%s' END) spelled (s)$sql$,
        name, type, spelling);
    PERFORM dpt_train(name, quick());
    RETURN NEXT is(ARRAY[users, items], '{200,84}', name || ': spellings make one id')
    FROM dpt_versions WHERE model = name;

    CREATE TEMPORARY TABLE stored AS SELECT * FROM dpt_recommend('ID42', 100, name);
    RETURN NEXT results_eq(format('SELECT * FROM dpt_recommend(%L, 100, %L)', who, name), 'TABLE stored',
                           name || ': any spelling finds the user');
    SELECT format(spelling, substr(item_id, 3)) INTO first FROM stored WHERE rank = 1;
    RETURN NEXT is(count(*), 1::bigint, name || ': and the item') FROM dpt_recommend(who, 5, name, ARRAY[first]);

    EXECUTE format('CREATE INDEX ON %1$I (user_id); INSERT INTO %1$I VALUES (%2$L, %3$L, ''buy'')', name, who, first);
    RETURN NEXT bag_eq(format('SELECT item_id FROM dpt_recommend(''ID42'', 100, %L)', name),
                       'SELECT item_id FROM stored WHERE rank > 1', name || ': live purchases are left out');
    DROP TABLE stored;

    EXECUTE format('DROP TABLE %I', name);
    RETURN NEXT is(dpt_forget(name, who), 1, name || ': erasing finds the user');
    RETURN NEXT is(dpt_forget(name, who) + dpt_forget(name, format(spelling, 43)), 1, name || ': and later the others');
END
$$;
SELECT check_type('folded', 'citext', 'id%s');
SELECT check_type('collated', 'text COLLATE caseless', 'Id%s');
SELECT check_type('padded', 'char(9)', 'ID%s  ');

SELECT train_on('retyped', $$SELECT CASE behavior WHEN 'buy' THEN 'U' ELSE 'u' END || user_id user_id,
                             item_id, behavior FROM shop$$) \gset
ALTER TABLE retyped ALTER user_id TYPE citext;
SELECT dpt_forget('retyped', 'u42') \gset
SELECT is(count(*), 398::bigint, 'erasing removes each spelling that an older version has')
FROM dpt_embeddings WHERE model = 'retyped' AND kind = 'user';

SELECT dpt_train('shop', quick()) \gset
SELECT refuses($$SELECT dpt_forget('shop', '{43,44}')$$, '22P02', 'bigint\[\]', 'an id that cannot be one is refused');
SELECT is(dpt_forget('shop', '43 '), 1, 'but a number may have blanks around it');

\ir end.psql
