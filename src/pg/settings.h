/* The extension's configuration parameters. */
#ifndef DPT_PG_SETTINGS_H
#define DPT_PG_SETTINGS_H

/* What a training run may use. A background run gets a copy of its caller's. */
typedef struct {
    int max_threads;
    int memory_megabytes; /* 0: no limit */
    int keep_versions;
    int temp_kilobytes; /* temp_file_limit */
} ResourceLimits;

extern char *setting_model;
extern bool setting_replicate;
extern ResourceLimits setting_limits;

void settings_define(void);

static inline size_t resource_limits_bytes(const ResourceLimits *limits)
{
    return (size_t)limits->memory_megabytes << 20;
}

#endif
