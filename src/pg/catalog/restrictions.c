#include "postgres.h"

#include "pg/catalog/arguments.h"
#include "pg/catalog/current_items.h"
#include "pg/catalog/filter.h"
#include "pg/catalog/restrictions.h"
#include "pg/source/scope.h"
#include "pg/wording.h"
#include "util/bitset.h"
#include "util/host.h"

/* The items that may be candidates. With a definition, their current rows are checked later. */
static uint64_t *find_candidate_items(const ServedCatalog *catalog, const List *filters)
{
    const CatalogIndex *index = &catalog->loaded->catalog;
    const CatalogDefinition *definition = catalog->definition;
    size_t bytes = bitset_words(index->items) * sizeof(uint64_t);
    uint64_t *items = memcpy(palloc(bytes), definition ? index->listed : index->available, bytes);
    ListCell *cell;

    foreach (cell, filters) {
        const ColumnFilter *filter = lfirst(cell);

        /* A stored value of an availability column must not hide a restocked item. */
        if (filter->column.matches_stored_keys &&
            !(definition && has_word(definition->available, filter->column.name)))
            apply_filter_to_stored_values(filter, items);
    }
    return items;
}

void apply_catalog_restrictions(const Model *model, const LoadedVersion *loaded,
                                const CatalogDefinition *definition, CatalogArguments arguments,
                                Restrictions *restrictions)
{
    ServedCatalog *catalog = NEW(ServedCatalog, 1);
    ListRules *rules = &restrictions->rules;

    *catalog = (ServedCatalog){.model = model, .loaded = loaded, .definition = definition};
    if (definition) {
        catalog->source = catalog_open(definition);
        problem_raise(scope_check_owner(model, &catalog->source));
    }

    List *filters = arguments.filter ? parse_filter(catalog, arguments.filter) : NIL;

    if (loaded->has_catalog)
        restrictions->allowed = find_candidate_items(catalog, filters);
    if (definition)
        rules->stock = open_current_items(catalog, arguments.filter, filters, arguments.function);
    if (definition && definition->variant_column)
        restrictions->variants = find_stored_column(loaded, definition->variant_column);
    if (arguments.max_per)
        apply_max_per(catalog, arguments.max_per, rules);
    if (arguments.boost)
        apply_boost(catalog, arguments.boost, rules);
}
