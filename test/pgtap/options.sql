-- Options that depend on the source or outlast a call.
\ir begin.psql

CREATE FUNCTION events_in(span jsonb, time_sql text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    name text := md5(span || time_sql);
BEGIN
    EXECUTE format('CREATE VIEW %I AS SELECT user_id, item_id, behavior, %s AS ts FROM shop',
                   name, time_sql);
    PERFORM dpt_build_graphs(name, jsonb_build_object('window', span));
    RETURN (SELECT events FROM dpt_versions WHERE model = name);
END
$$;
SELECT count(*) AS last_week FROM shop WHERE ts >= (SELECT max(ts) FROM shop) - interval '168 h' \gset
SELECT is(events_in('"7 days"', format('(extract(epoch FROM ts) * %s)::bigint', unit)),
          :last_week::bigint, 'a week of Unix time with a unit of 1 s / ' || unit)
FROM unnest('{1, 1e3, 1e6, 1e9}'::text[]) unit;
SELECT is(events_in('604800000', '(extract(epoch FROM ts) * 1000)::bigint'), :last_week::bigint,
          'a number stays in the unit of the column');
SELECT is(events_in('"7 days"', format($$(extract(epoch FROM ts)
                                          * CASE WHEN ctid = '(0,1)' THEN %s ELSE 1 END)::bigint$$, factor)),
          :last_week::bigint, 'one time that is too large by a factor of ' || factor || ' moves no window')
FROM unnest('{10,1000}'::integer[]) factor;

SELECT count(*) FROM dpt_build_graphs('shop', quick('{"live": true}')) \gset
SELECT count(dpt_train_stage('shop', stage)) FROM generate_series(1, 3) stage \gset
SELECT ok(live, 'the option live stays when given to a draft') FROM dpt_models WHERE model = 'shop';
SELECT count(*) FROM dpt_build_graphs('shop') \gset
SELECT is(active_version, 1, 'and a draft is not activated') FROM dpt_models WHERE model = 'shop';

SELECT count(*) / 16 AS small_budget FROM shop \gset
SELECT set_eq(format($$SELECT * FROM dpt_build_graphs('shop', '{"budget_events": %s}')$$, :small_budget),
              $$SELECT * FROM dpt_build_graphs('shop', '{"neighbors": 2}')$$,
              'a log of 16 times budget_events gets a quarter of the neighbors');
SELECT count(*) FROM dpt_build_graphs('shop', jsonb_build_object('budget_events', :small_budget, 'steps', 12)) \gset
SELECT ok(options @> '{"neighbors": 2, "steps": 12, "tune_steps": 1}',
          'a version records the lowered values, and a given value is never lowered')
FROM dpt_versions WHERE (model, state) = ('shop', 'draft');

SELECT refuses($$SELECT dpt_train('shop', '{"behaviors": ["view"]}')$$, '22000',
               'target in the option "behaviors"', 'behaviors without the target');
CREATE VIEW only_views AS SELECT * FROM shop WHERE behavior = 'view';
SELECT refuses($$SELECT dpt_evaluate('shop', 'only_views')$$, '22000', 'no "buy" events.*target',
               'a test without purchases blames no option');
SELECT refuses($$SELECT dpt_define('shop', 'shop', user_column => 'item_id')$$, '22023',
               'both the user and the item', 'one column cannot hold both ids');

SELECT count(*) FROM dpt_build_graphs('shop', '{"preset": "paper", "steps": 1, "tune_steps": 1}') \gset
SELECT dpt_train_stage('shop', 1) AS draft \gset
SELECT ok(options @> '{"dim": 32, "layers": 3, "decoder": "rank_one", "delta": 0.2, "prompt": "add", "steps": 1}',
          'a version records what its preset chose')
FROM dpt_versions WHERE (model, version) = ('shop', :draft);
SELECT lives_ok($$SELECT dpt_train_stage('shop', 2, '{"dim": 32}')$$, 'so naming such a value is no change');

SELECT refuses($$SELECT dpt_train_stage('shop', 3, '{"decoder": "diagonal"}')$$, '22023',
               '"decoder" cannot change in stage 3', 'but another value is');

UPDATE dpt_private.versions SET options = options - 'screening';
SELECT dpt_train_stage('shop', 3, '{"screening": false}') \gset
SELECT is(options -> 'screening', 'false', 'an option that a version lacks is that of its preset')
FROM dpt_versions WHERE (model, version) = ('shop', :draft);

\ir end.psql
