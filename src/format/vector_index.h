/* Vectors of items, and the clusters through which they are searched. */
#ifndef DPT_FORMAT_VECTOR_INDEX_H
#define DPT_FORMAT_VECTOR_INDEX_H

#include "format/ivf_index.h"
#include "format/overlay.h"

/* Rows lie `stride` floats apart, with zeros from `dim` on. */
typedef struct {
    uint32_t dim;
    uint32_t stride;    /* a multiple of 16 */
    const float *users; /* nullptr if only items have vectors */
    const float *items;
    const RowOverlay *user_overlay; /* each overlay is nullptr unless the version is refreshed */
    const RowOverlay *item_overlay;
} Vectors;

typedef struct {
    Vectors vectors;
    IvfIndex ivf;
    IvfIndex moved_ivf; /* of the items that `ivf` lacks or has out of date; may have no clusters */
} VectorIndex;

static inline const float *get_user_vector(const Vectors *vectors, uint32_t user)
{
    return overlay_get_row(vectors->users, vectors->user_overlay, user,
                           vectors->stride * sizeof(float));
}

static inline const float *get_item_vector(const Vectors *vectors, uint32_t item)
{
    return overlay_get_row(vectors->items, vectors->item_overlay, item,
                           vectors->stride * sizeof(float));
}

/* These handle `ivf` and `moved_ivf`, in arrays whose names begin with `prefix`. */
void write_clusters(FILE *file, const char *prefix, const VectorIndex *index);
void view_clusters(const Archive *archive, const char *prefix, uint32_t item_count,
                   VectorIndex *index);

/* Checks the items' vectors and the clusters, except for those that `checked` has too. */
void check_vector_index(const VectorIndex *index, const VectorIndex *checked, uint32_t item_count);

#endif
