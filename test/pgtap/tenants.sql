-- A model shows its rows to nobody whom its owner did not choose.
\ir begin.psql

CREATE ROLE app;
CREATE ROLE reporting IN ROLE pg_read_all_data;
CREATE TABLE mall AS
SELECT tenant, user_id, tenant || item_id AS item_id, behavior, ts FROM shop, unnest('{acme,app}'::text[]) tenant;
CREATE INDEX ON mall (tenant, user_id, ts);
ALTER TABLE mall ENABLE ROW LEVEL SECURITY;
CREATE POLICY apart ON mall USING (tenant = current_setting('app.tenant', true));
GRANT SELECT ON mall TO app;
GRANT EXECUTE ON FUNCTION dpt_define, dpt_train TO app;
CREATE FUNCTION tenants_shown(model text DEFAULT 'mall') RETURNS text[] LANGUAGE sql
RETURN ARRAY(SELECT DISTINCT rtrim(item_id, '0123456789') FROM dpt_recommend('42', 200, model) ORDER BY 1);

SET ROLE app;
SET app.tenant = 'acme';
SELECT dpt_train('mall', quick()) \gset
SELECT is(tenants_shown(), '{acme}', 'a model serves the tenant that it was trained for');
SET app.tenant = 'app';
SELECT refuses('SELECT * FROM ' || call, '42501', '"app.tenant"', 'and no other: ' || call)
FROM unnest(ARRAY[$$dpt_recommend('42')$$, $$dpt_similar('acme1')$$, $$dpt_explain('42', 'acme1')$$,
                  $$dpt_item_graph('mall', 'buy')$$, $$dpt_noise('mall')$$, 'dpt_embeddings']) call;
RESET app.tenant;
RESET ROLE;
SELECT refuses('SELECT tenants_shown()', '42501', '"app.tenant"', 'nor a caller without a tenant');
SELECT lives_ok($$SELECT dpt_activate('mall', 1), dpt_forget('mall', 7)$$, 'who may still operate it');

SET app.tenant = 'acme';
SELECT dpt_train('mall', quick('{"tenant_settings": []}')) \gset
RESET app.tenant;
SELECT is(tenants_shown(), '{acme}', 'the owner may choose to serve every caller');

CREATE FUNCTION read_setting(name text) RETURNS text STABLE LANGUAGE plpgsql
AS $$ BEGIN RETURN current_setting(name, true); END $$;
CREATE FUNCTION tenant_now() RETURNS text STABLE LANGUAGE sql AS $$ SELECT public.Read_Setting ('App.Shop') $$;
CREATE VIEW by_helper AS SELECT * FROM mall WHERE tenant = coalesce(nullif(tenant_now(), ''), tenant);
SELECT dpt_train('by_helper', quick()) \gset
SET app.tenant = 'acme';
SELECT is(tenants_shown('by_helper'), '{acme,app}', 'a policy that does not apply to the owner binds nothing');
SET app.shop = 'acme';
SELECT refuses($$SELECT tenants_shown('by_helper')$$, '42501', '"app.shop"',
               'a setting is found behind a view and its functions, even if training had none');

SELECT dpt_train('shop', quick()) \gset
SET ROLE reporting;
SELECT is(cardinality(top(2)), 10, 'pg_read_all_data may use a model whose rows it can read');
RESET ROLE;
ALTER TABLE shop ENABLE ROW LEVEL SECURITY;
SET ROLE reporting;
SELECT refuses('SELECT top(2)', '42501', 'dpt_grant', 'but not past row security');
RESET ROLE;
SELECT dpt_grant('shop', 'reporting') \gset
SET ROLE reporting;
SELECT is(cardinality(top(2)), 10, 'unless it is granted');
RESET ROLE;

-- A restore with --no-owner does the same to a model.
ALTER POLICY apart ON mall USING (tenant = current_user);
SELECT dpt_train('mall', quick('{"activate": true}')) \gset
CREATE INDEX ON mall (user_id);
REASSIGN OWNED BY app TO CURRENT_USER;
SELECT refuses($$SELECT dpt_train('mall', quick())$$, '42501', 'OWNER TO app.*dpt_define',
               'a new owner, who sees other rows, does not train');
SELECT ok(NOT live AND tenants_shown() = '{app}', 'nor read live events') FROM dpt_models WHERE model = 'mall';
SELECT dpt_define('mall', 'mall'), dpt_train('mall', quick('{"activate": true}')) \gset
SELECT is(tenants_shown(), '{acme,app}', 'until it defines the model again');

ALTER TABLE shop DISABLE ROW LEVEL SECURITY;
UPDATE dpt_private.models SET defined_by = 'app';
SELECT lives_ok($$SELECT dpt_train('shop', quick())$$, 'where all see the same rows, any owner trains');

\ir end.psql
