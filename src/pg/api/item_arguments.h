/* The arguments that are arrays of item ids. */
#ifndef DPT_PG_API_ITEM_ARGUMENTS_H
#define DPT_PG_API_ITEM_ARGUMENTS_H

#include "pg/api/request.h"

/* One number for each element, allocated in `context`. NULL and unknown ids become ID_UNKNOWN. */
ItemList parse_item_list(const Request *request, Argument argument, MemoryContext context);

const ItemList *parse_among(const Request *request);

/* Distinct known items. The last ones of the array count, and their order changes nothing. */
ItemList parse_basket(const Request *request);

#endif
