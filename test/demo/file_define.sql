-- Defines the model with the further arguments in :arguments. Where the table is of no use
-- because of how the file was written, this names the cause in the file.
SET demo.arguments = :'arguments';

DO $$
DECLARE
    cause text;
BEGIN
    EXECUTE format('SELECT dpt_define(%1$L, %1$L%s)', 'events',
                   ', ' || nullif(current_setting('demo.arguments'), ''));
    SELECT format('the dates in column "%s" cannot be read: %s', attname, why) INTO cause
    FROM dpt_models, pg_attribute, col_description(attrelid, attnum) AS why
    WHERE attrelid = 'events'::regclass AND attname = time_column AND atttypid = 'text'::regtype
      AND why IS NOT NULL;
    IF FOUND THEN
        RAISE '%', cause USING HINT = 'Write them all as 2026-01-31 12:00, or as Unix time.';
    END IF;
EXCEPTION
    WHEN undefined_column THEN
        IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'events'::regclass AND attnum > 0
                   AND attname ~ '^[0-9]')
           OR EXISTS (SELECT FROM events, jsonb_each_text(to_jsonb(events)) WHERE key = value) THEN
            RAISE 'the file has no header, since its first line holds an event'
                USING HINT = 'Add a first line such as user_id,item_id,behavior,ts.';
        END IF;
        IF (SELECT count(*) FILTER (WHERE attname LIKE 'column\_%') * 2 >= count(*)
            FROM pg_attribute WHERE attrelid = 'events'::regclass AND attnum > 0) THEN
            RAISE 'the first line names too few columns, and seems to be a title row'
                USING HINT = 'Remove the lines above the header.';
        END IF;
        RAISE;
END
$$;
