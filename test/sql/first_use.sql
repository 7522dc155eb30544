-- The three lines, and the wording of what a new user runs into.
CREATE EXTENSION dpt;
CREATE TABLE events (customer_id integer, product_id integer, event_type text, created_at date);
SELECT dpt_train('events');

INSERT INTO events VALUES
    (1, 10, 'view', '2024-01-01'), (1, 20, 'view', '2024-01-02'),
    (2, 10, 'view', '2024-01-01'), (2, 20, 'view', '2024-01-03'), (2, 30, 'view', '2024-01-04'),
    (3, 20, 'view', '2024-01-01'), (3, 10, 'view', '2024-01-05'), (NULL, 10, 'view', NULL);
SELECT dpt_train('events');
SELECT dpt_train('events', '{"layers": 99}');
SELECT dpt_define('events', 'events', user_column => 'user_id');
CREATE TABLE clicks (account uuid, thing text, deed text, seen_at timestamp);
SELECT dpt_train('clicks');
BEGIN;
SELECT dpt_define('clicks', 'clicks', user_column => 'account', item_column => 'thing', behavior_column => 'deed');
ROLLBACK;
DROP TABLE clicks;
SELECT * FROM dpt_recommend(1);

INSERT INTO events VALUES (1, 20, 'Purchase', '2024-01-02'), (2, 30, 'Purchase', '2024-01-04');
SELECT dpt_define('events', 'events');
SELECT * FROM dpt_recommend(1);

-- From here on, notices hold timings.
SET client_min_messages = warning;
SELECT * FROM dpt_build_graphs('events');
SELECT * FROM dpt_user_graph('events', 'view');
SELECT * FROM dpt_item_graph('events', 'view');
SELECT dpt_train('events', '{"threads": 1, "device": "cpu"}');
SELECT item_id FROM dpt_recommend(1, 10) ORDER BY item_id;
SELECT model, version, state, active, target, behaviors, users, items, events, device FROM dpt_versions;
SELECT model, source, live, why_not_live FROM dpt_models;

SELECT * FROM dpt_recommend(gen_random_uuid());
SET client_min_messages = notice;
SELECT count(*) FROM dpt_recommend('events', 1);
ALTER TABLE events RENAME TO old_events;
SELECT count(*) FROM dpt_recommend(1);
SELECT count(*) FROM dpt_recommend(1);

DROP EXTENSION dpt;
DROP TABLE old_events;
