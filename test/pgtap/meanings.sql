-- Behaviors that reject an item, and those that a version lacks.
\ir begin.psql

CREATE INDEX ON shop (user_id, ts);
INSERT INTO shop VALUES (1, 1, 'compare', '2023-12-20');
SELECT dpt_train('shop', quick()), dpt_train('shop', quick('{"window": "20 days"}')) \gset
CREATE FUNCTION happens(who bigint, item bigint, what text, at timestamptz) RETURNS void LANGUAGE sql
AS $$ INSERT INTO shop VALUES (who, item, what, at) $$;
CREATE FUNCTION lists(who bigint, item bigint, excluded text[] DEFAULT '{}') RETURNS boolean LANGUAGE sql
RETURN item IN (SELECT item_id FROM dpt_recommend(who, 100, 'shop', exclude_behaviors => excluded));

SELECT happens(42, 5, 'Compare', '2024-02-01') \gset
SELECT ok(lists(42, 5) AND NOT lists(42, 5, '{buy,compare}'),
          'an excluded behavior that the version lacks is left out of the live events');

SELECT happens(42, 6, 'Not Interested', '2024-02-01'), happens(900, 6, 'dislike', '2024-02-01') \gset
SELECT ok(NOT lists(42, 6) AND NOT lists(900, 6), 'a rejection that training never saw hides the item');
SELECT happens(42, 6, 'view', '2024-02-02') \gset
SELECT ok(lists(42, 6), 'until the user comes back to it');

INSERT INTO shop SELECT 900, 1 + n % 3, 'scroll', '2024-03-01'::timestamptz + n * interval '1 s'
FROM generate_series(1, 3000) n;
SELECT happens(900, 70, 'cart', '2024-02-05') \gset
SELECT bag_eq($$SELECT item_id FROM dpt_recommend(900, 100, 'shop') WHERE reason = 'history'$$,
              'VALUES (70::bigint)', 'thousands of ignored events hide no cart');
SELECT ok(NOT lists(900, 6), 'and no rejection');

DELETE FROM shop WHERE ts > '2024-01-31';
SELECT dpt_train('shop', quick('{"rejections": ["Nope"]}')) \gset
SELECT happens(42, 7, 'nope', '2024-02-01'), happens(42, 8, 'dislike', '2024-02-01') \gset
SELECT ok(NOT lists(42, 7) AND lists(42, 8), 'the option rejections replaces the usual names');
SELECT refuses($$SELECT dpt_train('shop', '{"no_interest": ["buy"]}')$$, '22023', 'target "buy"',
               'the target cannot be a negative behavior');
SELECT refuses($$SELECT dpt_train('shop', '{"rejections": "nope"}')$$, '22023', 'list', 'the options are lists');

\ir end.psql
