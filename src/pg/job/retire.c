#include "postgres.h"

#include "pg/cache/cache_file.h"
#include "pg/job/retire.h"
#include "pg/store/blocks.h"
#include "pg/store/tables.h"

void versions_note_change(const Model *model)
{
    TABLES_RUN("UPDATE dpt_private.models SET last_version = last_version WHERE model = $1",
               model->name);
}

void versions_clear_away(const Model *model, const List *versions_before)
{
    static const char *const tables[] = {"parts", "chunks", "edits", "metrics"};
    List *in_use = cache_ids_in_use();
    ListCell *cell;

    versions_note_change(model);
    TABLES_RUN("DELETE FROM dpt_private.erasures WHERE model = $1"
               " AND NOT EXISTS (SELECT FROM dpt_private.models WHERE model = $1)",
               model->name);
    for (size_t n = 0; n < LENGTH(tables); n++)
        TABLES_RUN(psprintf("DELETE FROM dpt_private.%s WHERE model = $1 AND version NOT IN"
                            " (SELECT version FROM dpt_private.versions WHERE model = $1)",
                            tables[n]),
                   model->name);
    blocks_collect(model->name);
    foreach (cell, versions_before) {
        const pg_uuid_t *cache_id = &((const Version *)lfirst(cell))->cache_id;

        if (!cache_id_listed(in_use, cache_id))
            cache_files_remove_on_commit(cache_id);
    }
}
