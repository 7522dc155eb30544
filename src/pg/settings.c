#include "postgres.h"

#include <limits.h>
#include <unistd.h>

#include "utils/guc.h"

#include "pg/settings.h"
#include "util/cgroup.h"

char *setting_model;
bool setting_replicate;
ResourceLimits setting_limits;

/* Half of the machine's memory, or of the control group's. */
static int default_memory_megabytes(void)
{
    uint64 machine = (uint64)sysconf(_SC_PHYS_PAGES) * (uint64)sysconf(_SC_PAGESIZE);
    uint64 group = cgroup_memory_bytes("");

    return (int)Min(Min(machine, group) / 2 >> 20, INT_MAX);
}

/* Half of the processors. Two are safe even on a small machine, at the trainer's low priority. */
static int default_max_threads(void)
{
    long half = sysconf(_SC_NPROCESSORS_ONLN) / 2;

    return (int)Min(Max(half, 2), 1024);
}

void settings_define(void)
{
    DefineCustomStringVariable("dpt.model", "The model that serves when a call names none.", NULL,
                               &setting_model, "", PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("dpt.max_threads", "The most threads that one training run may use.",
                            NULL, &setting_limits.max_threads, default_max_threads(), 1, 1024,
                            PGC_SUSET, 0, NULL, NULL, NULL);
    DefineCustomIntVariable(
        "dpt.memory_limit", "The most memory that all training runs together may use.",
        "Zero means no limit.", &setting_limits.memory_megabytes, default_memory_megabytes(), 0,
        INT_MAX, PGC_SUSET, GUC_UNIT_MB, NULL, NULL, NULL);
    DefineCustomIntVariable("dpt.keep_versions", "How many finished versions of a model are kept.",
                            "The active version is never removed.", &setting_limits.keep_versions,
                            3, 1, 1000, PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomBoolVariable("dpt.replicate", "Allows changes under a publication of all tables.",
                             "Turn it on once every subscriber has dpt.", &setting_replicate, false,
                             PGC_SUSET, 0, NULL, NULL, NULL);
    MarkGUCPrefixReserved("dpt");
}
