-- A query reads a model's rows once, but each call follows its own arguments, settings and rights.
-- A batch of many calls gets parallel workers.
\set test_count 10
\ir begin.psql

SELECT dpt_train('shop', quick()), dpt_train('shop', quick('{"seed": 2}')) \gset
SELECT train_on('other', 'SELECT user_id, item_id + 1000 item_id, behavior, ts FROM shop') \gset

-- Each call of this function is a query of its own.
CREATE FUNCTION list_separately(who bigint, name text, number integer) RETURNS TABLE (item_id bigint, score real)
STABLE PARALLEL SAFE COST 100000 LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT r.item_id, r.score FROM dpt_recommend(who, 3, name, version => number) r;
END
$$;

CREATE TABLE calls AS
SELECT u, name, number FROM generate_series(1, 5) u,
       (VALUES ('shop', NULL), ('shop', 1), ('shop', 2), ('other', NULL), ('other', 1)) v (name, number)
ORDER BY u, name;
CREATE TABLE expected AS SELECT * FROM calls, list_separately(u, name, number);

SELECT is(count(DISTINCT score), 2::bigint, 'the two versions score differently')
FROM (SELECT max(score) score FROM expected WHERE name = 'shop' GROUP BY number) best;
SELECT bag_eq('SELECT calls.*, item_id, score FROM calls, dpt_recommend(u, 3, name, version => number)',
              'TABLE expected', 'a batch can alternate among models and versions');
SELECT bag_eq($$SELECT calls.*, item_id, score
                FROM calls, dpt_recommend(u + 0 * length(set_config('dpt.model', name, true)), 3, version => number)$$,
              'TABLE expected', 'also through dpt.model');
RESET dpt.model;

CREATE TABLE customers AS SELECT generate_series(1, 5000) id;
ANALYZE customers;
CREATE FUNCTION has_workers(query text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN plan LIKE '%"Gather"%';
END
$$;
SELECT ok(has_workers($$SELECT * FROM customers, dpt_recommend(id, 3, 'shop')$$),
          'a batch gets parallel workers although its table is small');
SELECT ok(NOT has_workers($$SELECT * FROM customers, dpt_recommend(id, 3, 'shop') WHERE id < 1000$$),
          'unless it has few calls');
SELECT ok(NOT has_workers('SELECT * FROM customers, list_separately(id, NULL, NULL)'), 'other functions get none');
ALTER TABLE customers SET (parallel_workers = 0);
SELECT ok(NOT has_workers($$SELECT * FROM customers, dpt_recommend(id, 3, 'shop')$$), 'nor does a table that forbids them');

CREATE ROLE batch_reader;
SELECT dpt_grant('shop', 'batch_reader') \gset
CREATE FUNCTION revoke_before(who integer, last_allowed integer) RETURNS integer LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF who > last_allowed THEN
        PERFORM dpt_revoke('shop', 'batch_reader');
    END IF;
    RETURN who;
END
$$;
SET ROLE batch_reader;
SELECT is(count(*), 9::bigint, 'a granted role runs a batch on its only model')
FROM generate_series(1, 3) u, dpt_recommend(revoke_before(u, 3), 3);
SELECT refuses($$SELECT count(*) FROM generate_series(1, 3) u, dpt_recommend(revoke_before(u, 2), 3)$$,
               '42704', 'not granted', 'which fails once the grant is revoked');
SELECT refuses($$SELECT count(*) FROM unnest(ARRAY[NULL, '']) name, dpt_recommend(1, 3, name)$$,
               '42704', 'does not exist', 'an empty name is not the only model');

\ir end.psql
