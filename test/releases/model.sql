-- The database that `make release-dump` saves: a small model, and what it gave when it was made.
SET client_min_messages = warning;
CREATE EXTENSION dpt;
\ir ../../doc/shop.sql
\ir ../fixtures/quick.sql

-- Text users and integer items cover both forms of the stored ids.
CREATE TABLE events AS
SELECT 'user ' || user_id AS user_id, item_id, behavior, ts FROM shop WHERE user_id <= 120;
SELECT dpt_train('events', quick('{"dim": 8, "neighbors": 3}'));
DROP TABLE shop;

\ir answers.sql
CREATE TABLE expected AS TABLE answers;
