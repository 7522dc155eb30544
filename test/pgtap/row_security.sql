-- Row security fails closed: settings are found or named, and hidden rows stay hidden.
\ir begin.psql

CREATE ROLE app;
CREATE ROLE web;
CREATE ROLE reporting IN ROLE pg_read_all_data;
GRANT EXECUTE ON FUNCTION dpt_define, dpt_train, dpt_build_graphs TO app;
CREATE TABLE orders AS SELECT 'acme' AS tenant, * FROM shop WHERE user_id <= 5;
CREATE TABLE memberships AS SELECT 'acme' AS tenant;
CREATE VIEW request AS SELECT current_setting('app.tenant', true) AS tenant;
GRANT SELECT ON orders, memberships, request TO app;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
ALTER TABLE memberships ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_tenant ON memberships USING (tenant = current_setting('app.tenant', true));
CREATE FUNCTION get_tenant() RETURNS text LANGUAGE sql RETURN 'acme';
CREATE POLICY own_tenant ON orders USING (tenant = get_tenant());
CREATE FUNCTION read_setting(name text DEFAULT 'app.tenant') RETURNS text STABLE LANGUAGE sql
AS 'SELECT current_setting($1, true)';
CREATE FUNCTION pass_through(tenant text DEFAULT current_setting('app.tenant', true)) RETURNS text
STABLE LANGUAGE sql AS 'SELECT tenant';
CREATE FUNCTION get_tenant_of(integer) RETURNS text STABLE LANGUAGE sql AS 'TABLE public.request';
CREATE FUNCTION read_natively(text) RETURNS text STABLE LANGUAGE internal AS 'show_config_by_name';
SET app.tenant = 'acme';
SET ROLE app;
SELECT dpt_define('orders', 'orders') \gset
RESET ROLE;

-- Reads the source under a policy function with this body, and then asks as another tenant.
CREATE FUNCTION read_as_other_tenant(body text, options jsonb DEFAULT '{}') RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'CREATE OR REPLACE FUNCTION get_tenant() RETURNS text STABLE LANGUAGE ' || body;
    PERFORM dpt_build_graphs('orders', quick(options));
    SET LOCAL app.tenant = 'other';
    PERFORM dpt_item_graph('orders', 'buy');
END
$$;

SELECT refuses(format('SELECT read_as_other_tenant(%L)', body), '42501', 'setting "app.tenant"',
               'the setting is found: ' || body)
FROM unnest(ARRAY[
    $$sql AS 'SELECT tenant FROM public.request'$$,
    $$sql RETURN (SELECT tenant FROM memberships)$$,
    $$plpgsql AS 'BEGIN RETURN (SELECT tenant FROM "public" /* execute */ . Memberships); END'$$,
    $$sql SET search_path = public AS 'SELECT tenant FROM request'$$,
    $$sql AS 'SELECT public.read_setting($q$App.Tenant$q$::text)'$$,
    $$sql AS 'SELECT public.pass_through()'$$]) body;

SELECT refuses(format('SELECT read_as_other_tenant(%L)', body), '55000', cause || '.*tenant_settings',
               'training is refused: ' || body)
FROM (VALUES
    ($$sql RETURN current_setting('app.' || 'tenant')$$, 'computes the name'),
    ($$sql RETURN read_setting(lower('app.tenant'))$$, 'computes the name'),
    ($$sql RETURN read_setting()$$, 'computes the name'),
    ($$sql RETURN read_natively('app.tenant')$$, 'read_natively.* not written in SQL'),
    ($$sql RETURN coalesce((SELECT setting FROM pg_settings WHERE name = 'x.y'), 'acme')$$, 'pg_show_all'),
    ($$plpgsql AS 'DECLARE t text; BEGIN EXECUTE ''TABLE public.request'' INTO t; RETURN t; END'$$, 'EXECUTE')
) unknown (body, cause);
SELECT refuses($$SELECT read_as_other_tenant($b$sql RETURN read_setting()$b$, '{"tenant_settings": ["app.tenant"]}')$$,
               '42501', 'setting "app.tenant"', 'the option names what cannot be determined');

CREATE OPERATOR ?? (RIGHTARG = integer, FUNCTION = get_tenant_of);
SELECT refuses($$SELECT read_as_other_tenant('sql RETURN ?? 1')$$, '42501', 'setting "app.tenant"',
               'a setting is found behind an operator');
DROP OPERATOR ?? (NONE, integer);
CREATE OR REPLACE FUNCTION get_tenant() RETURNS text STABLE LANGUAGE sql RETURN read_setting();
SELECT refuses($$SELECT dpt_train('orders', wait => false)$$, '55000', 'tenant_settings',
               'a background run is refused at once');
SELECT dpt_drop('orders') \gset

-- The catalog.
CREATE TABLE products AS SELECT id::bigint, id * 2 AS price, id % 10 > 0 AS is_listed FROM generate_series(1, 90) id;
ALTER TABLE products ADD PRIMARY KEY (id);
GRANT SELECT ON shop, products TO app, web;
SET ROLE app;
SELECT dpt_define('shop', 'shop'), dpt_catalog('shop', 'products'), dpt_train('shop', quick()), dpt_grant('shop', 'web') \gset
RESET ROLE;
CREATE VIEW cheap AS SELECT item_id FROM dpt_recommend(NULL::bigint, 5, 'shop', filter => '{"price": {"max": 30}}');
GRANT SELECT ON cheap TO web;
CREATE VIEW private_reads AS
SELECT format('SELECT count(*) FROM %s', relation::regclass) AS statement, relname || n AS label
FROM pg_class, unnest(ARRAY[oid, reltoastrelid]) WITH ORDINALITY r (relation, n)
WHERE relnamespace = 'dpt_private'::regnamespace AND relname IN ('blocks', 'chunks', 'models', 'versions');
CREATE FUNCTION has_blocks() RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE
AS 'BEGIN RETURN EXISTS (TABLE dpt_private.blocks); END';
-- The setting has one name up to PostgreSQL 15, and another from 16 on.
CREATE FUNCTION force_parallel_query(value text) RETURNS text LANGUAGE sql
RETURN (SELECT set_config(name, value, true) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query'));

SET ROLE reporting;
SELECT lives_ok(statement, 'pg_read_all_data reads a model without row security: ' || label) FROM private_reads;
SELECT is(target, 'buy', 'and sees its behaviors') FROM dpt_versions WHERE 'view' = ANY (behaviors);
SELECT force_parallel_query('on') \gset
SELECT has_blocks() \gset
SELECT force_parallel_query('off') \gset
SELECT ok(:'has_blocks', 'also in a parallel worker');
SET ROLE web;
SELECT is(count(*), 5::bigint, 'a role that sees the whole catalog may filter') FROM cheap;
RESET ROLE;

ALTER TABLE products ENABLE ROW LEVEL SECURITY;
CREATE POLICY listed ON products USING (is_listed);
SET ROLE web;
SELECT is(count(*), 5::bigint, 'so may one with the same policies as the owner') FROM cheap;
RESET ROLE;
CREATE POLICY everything ON products TO app USING (true);
SET ROLE web;
SELECT refuses(format('SELECT dpt_recommend(1, 5, ''shop'', %s)', argument), '42501', 'row security',
               'but not one that sees fewer rows: ' || argument)
FROM unnest(ARRAY[$$filter => '{"price": 20}'$$, $$max_per => '{"price": 1}'$$,
                  $$boost => '{"price": {"20": 2}}'$$]) argument;
SELECT is(cardinality(top(1)), 10, 'which still gets lists');
RESET ROLE;
DROP POLICY everything ON products;
ALTER POLICY listed ON products USING (is_listed OR current_user = 'app');
SET ROLE web;
SELECT refuses('TABLE cheap', '42501', 'row security', 'nor where one policy tests the role');

SET ROLE reporting;
SELECT refuses('SELECT top(1)', '42501', 'dpt_grant', 'pg_read_all_data is no grant if the catalog has row security');
SELECT refuses(statement, '42501', 'BYPASSRLS', 'nor does it read the stored model: ' || label) FROM private_reads;
SELECT force_parallel_query('on') \gset
SELECT refuses('SELECT has_blocks()', '42501', 'BYPASSRLS', 'nor through a function in a parallel worker');
SELECT force_parallel_query('off') \gset
SELECT is((state, target, behaviors)::text, '(ready,,)', 'dpt_versions still works, without the behaviors') FROM dpt_versions;
SELECT is(target, NULL, 'nor does dpt_models name the detected target') FROM dpt_models;
SET ROLE web;
SELECT is(target, 'buy', 'a granted role sees the behaviors') FROM dpt_versions WHERE 'view' = ANY (behaviors);
RESET ROLE;
ALTER ROLE reporting BYPASSRLS;
SET ROLE reporting;
SELECT isnt_empty('SELECT FROM dpt_private.blocks', 'BYPASSRLS reads the stored model');
RESET ROLE;
ALTER ROLE reporting NOBYPASSRLS;

SELECT dpt_train('shop', quick()) \gset
REASSIGN OWNED BY app TO CURRENT_USER;
SELECT refuses($$SELECT dpt_train('shop', quick())$$, '42501', 'other rows of public.products',
               'a new owner, who sees other rows of the catalog, does not train');
DROP TABLE products, orders, memberships CASCADE;
SET ROLE reporting;
SELECT refuses('SELECT FROM dpt_private.blocks', '42501', 'BYPASSRLS', 'a model stays protected after its table is dropped');
RESET ROLE;

SELECT dpt_catalog('shop', NULL) \gset
SET ROLE reporting;
SELECT refuses('SELECT FROM dpt_private.blocks', '42501', 'BYPASSRLS', 'and after that table is detached');
RESET ROLE;
SELECT dpt_drop('shop') \gset

-- A failed run, as a dump of release 0.2.0 restores it.
CREATE TABLE notes AS TABLE shop;
SELECT dpt_define('notes', 'notes') \gset
UPDATE dpt_private.models SET last_version = 1;
INSERT INTO dpt_private.versions (model, version, cache_id, state, options, started_at, error)
VALUES ('notes', 1, gen_random_uuid(), 'failed', '{}', now(), 'invalid input syntax: "classified"');
SET ROLE reporting;
SELECT matches(error, 'classified', 'a restored error is as readable as its source') FROM dpt_private.versions;
RESET ROLE;
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
SET ROLE reporting;
SELECT refuses('TABLE dpt_private.versions', '42501', 'BYPASSRLS', 'so row security hides it');
RESET ROLE;
DROP TABLE notes;
SET ROLE reporting;
SELECT refuses('TABLE dpt_private.versions', '42501', 'BYPASSRLS', 'also once the source is dropped');
RESET ROLE;

CREATE VIEW private_tables AS
SELECT oid, reltoastrelid FROM pg_class WHERE relnamespace = 'dpt_private'::regnamespace AND relkind = 'r';
SELECT set_eq($$SELECT amname FROM private_tables t, pg_class c JOIN pg_am ON pg_am.oid = relam
                WHERE c.oid IN (t.oid, t.reltoastrelid)$$, ARRAY['dpt_heap'::name], 'every table is protected');
SELECT set_eq($$SELECT attstattarget::integer FROM private_tables t JOIN pg_attribute ON attrelid = t.oid
                JOIN pg_constraint ON conrelid = t.oid AND contype = 'p' WHERE attnum > 0 AND attnum <> ALL (conkey)$$,
              ARRAY[0], 'and has statistics only of its key');

\ir end.psql
