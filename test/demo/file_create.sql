-- Makes a table of text columns from the line :header, whose fields :separator divides.
SELECT format('CREATE TABLE events (%s)', string_agg(format('%I text', name), ', ' ORDER BY place))
FROM (SELECT place,
             CASE WHEN name = '' THEN 'column_' || place
                  WHEN row_number() OVER (PARTITION BY name ORDER BY place) > 1
                      THEN name || '_' || place
                  ELSE name END AS name
      FROM regexp_split_to_table(:'header', format('[%s](?=([^"]*"[^"]*")*[^"]*$)', :'separator'))
               WITH ORDINALITY AS header (field, place),
           btrim(field, ' "') AS name) AS columns
\gexec
