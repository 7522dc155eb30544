#include "format/ranker_model.h"

#include "format/retriever_format.h"

DEFINE_RETRIEVER_ARRAY(RetrieverFormat, retriever_formats, format);

void ranker_model_put(FILE *file, const RankerModel *model)
{
    archive_put(file, "shape", &model->shape, sizeof(Shape), 1);
    archive_put(file, "index.end", &model->end, sizeof model->end, 1);
    ranker_weights_put(file, &model->constants, &model->network);
    write_search_fractions(file, &model->search_fractions);
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        retriever_formats[id]->write(file, model);
}

RankerModel ranker_model_view(const Archive *archive)
{
    const double *end = archive_optional(archive, "index.end", sizeof *end, 1);
    RankerModel model = {.shape = shape_view(archive), .end = end ? *end : NO_TIME};

    ranker_weights_view(archive, &model.constants, &model.network);
    model.search_fractions = read_search_fractions(archive);
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        retriever_formats[id]->view(archive, &model);
    return model;
}

void ranker_model_use_history(RankerModel *model, const History *history)
{
    model->neighbors.history = *history;
}

void ranker_model_check_changes(const RankerModel *model, const RankerModel *checked)
{
    shape_check_growth(checked->shape, model->shape);
    if (!(model->end < INFINITY))
        archive_corrupt("time");
    ranker_weights_check(&model->constants, &model->network);
    check_search_fractions(&model->search_fractions);
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (retriever_formats[id]->check)
            retriever_formats[id]->check(model, checked);
}

void ranker_model_check(const RankerModel *model)
{
    ranker_model_check_changes(model, &(RankerModel){.shape = model->shape});
}
