-- The tables of the generated shop.
CREATE TABLE events (user_id bigint, item_id bigint, behavior text, ts bigint);
CREATE INDEX ON events (user_id, ts);
CREATE TABLE catalog (item_id bigint PRIMARY KEY, category int);
CREATE VIEW products AS
SELECT item_id,
       (ARRAY['books', 'shoes', 'kitchen', 'garden', 'toys', 'camping', 'music', 'tools', 'pets',
              'cycling', 'baking', 'lamps'])[category + 1] AS category
FROM catalog;
