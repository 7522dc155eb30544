#include "format/vector_index.h"

#include "format/retriever_format.h"

static void write_ivf(FILE *file, const char *name, const IvfIndex *ivf, uint32_t stride)
{
    uint32_t member_count = ivf_count_members(ivf);

    if (ivf->count == 0)
        return;
    archive_put(file, archive_name("%s.start", name).text, ivf->start, sizeof(uint32_t),
                ivf->count + 1);
    archive_put(file, archive_name("%s.members", name).text, ivf->members, sizeof(uint32_t),
                member_count);
    archive_put(file, archive_name("%s.centers", name).text, ivf->centers, 1,
                codes_size(ivf->count, stride));
    archive_put(file, archive_name("%s.codes", name).text, ivf->codes, 1,
                codes_size(member_count, stride));
}

void write_clusters(FILE *file, const char *prefix, const VectorIndex *index)
{
    write_ivf(file, archive_name("%scluster", prefix).text, &index->ivf, index->vectors.stride);
    write_ivf(file, archive_name("%smoved_cluster", prefix).text, &index->moved_ivf,
              index->vectors.stride);
}

static IvfIndex view_ivf(const Archive *archive, const char *name, uint32_t item_count,
                         uint32_t stride)
{
    size_t start_count;
    const uint32_t *start =
        archive_array(archive, archive_name("%s.start", name).text, sizeof *start, &start_count);
    uint32_t count = (uint32_t)start_count - 1;

    if (start_count < 2 || start_count > MOST_CLUSTERS + 1 || start[count] == 0 ||
        start[count] > item_count)
        archive_corrupt("clusters");
    return (IvfIndex){
        count, start,
        archive_exact(archive, archive_name("%s.members", name).text, sizeof *start, start[count]),
        archive_exact(archive, archive_name("%s.centers", name).text, 1, codes_size(count, stride)),
        archive_exact(archive, archive_name("%s.codes", name).text, 1,
                      codes_size(start[count], stride))};
}

void view_clusters(const Archive *archive, const char *prefix, uint32_t item_count,
                   VectorIndex *index)
{
    uint32_t stride = index->vectors.stride;

    index->ivf = view_ivf(archive, archive_name("%scluster", prefix).text, item_count, stride);
    if (archive_has(archive, archive_name("%smoved_cluster.start", prefix).text))
        index->moved_ivf =
            view_ivf(archive, archive_name("%smoved_cluster", prefix).text, item_count, stride);
}

static void check_ivf(const IvfIndex *ivf, const IvfIndex *checked, uint32_t item_count)
{
    if (ivf->count == 0 || (ivf->start == checked->start && ivf->members == checked->members))
        return;
    csr_check_starts(ivf->start, ivf->count);
    check_distinct_items(ivf->members, ivf_count_members(ivf), item_count);
}

void check_vector_index(const VectorIndex *index, const VectorIndex *checked, uint32_t item_count)
{
    const Vectors *vectors = &index->vectors;

    check_float_rows(vectors->items, vectors->item_overlay, checked->vectors.items, item_count,
                     vectors->stride * sizeof(float));
    check_ivf(&index->ivf, &checked->ivf, item_count);
    check_ivf(&index->moved_ivf, &checked->moved_ivf, item_count);
    if (ivf_count_members(&index->ivf) + ivf_count_members(&index->moved_ivf) < item_count)
        archive_corrupt("clusters");
}
