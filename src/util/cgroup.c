#include "util/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/host.h"

typedef struct {
    const char *name;
    uint64_t (*limit_of_group)(const char *directory, bool unified);
} Controller;

/* Leaves `line` empty where there is no such file. */
static void read_line(const char *directory, const char *name, char line[static 64])
{
    char path[PATH_MAX + 64];

    (void)snprintf(path, sizeof path, "%s/%s", directory, name);

    FILE *file = fopen(path, "r");

    if (!file || !fgets(line, 64, file))
        line[0] = '\0';
    if (file)
        (void)fclose(file);
}

/* cgroup v2 has "QUOTA PERIOD" in one file, and v1 has two. No quota reads as "max" or -1. */
static uint64_t cores_of_group(const char *directory, bool unified)
{
    char line[64];
    char *rest;

    read_line(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", line);

    long quota = strtol(line, &rest, 10);

    if (!unified) {
        read_line(directory, "cpu.cfs_period_us", line);
        rest = line;
    }

    long period = strtol(rest, NULL, 10);

    return quota > 0 && period > 0 ? (uint64_t)MAX(quota / period, 1) : UINT64_MAX;
}

static uint64_t bytes_of_group(const char *directory, bool unified)
{
    char line[64];

    read_line(directory, unified ? "memory.max" : "memory.limit_in_bytes", line);

    uint64_t bytes = strtoull(line, NULL, 10);

    return bytes > 0 ? bytes : UINT64_MAX;
}

/* A limit on any group above this one binds too. */
static uint64_t limit_of_ancestry(const char *root, Controller controller, const char *group,
                                  bool unified)
{
    char directory[PATH_MAX];
    size_t top = strlen(root) + strlen("/sys/fs/cgroup");
    uint64_t least = UINT64_MAX;

    (void)snprintf(directory, sizeof directory, "%s/sys/fs/cgroup/%s%s", root,
                   unified ? "" : controller.name, group);
    while (strlen(directory) >= top) {
        uint64_t own = controller.limit_of_group(directory, unified);

        least = MIN(least, own);
        *strrchr(directory, '/') = '\0';
    }
    return least;
}

static bool is_listed(const char *name, char *names)
{
    while (names)
        if (strcmp(strsep(&names, ","), name) == 0)
            return true;
    return false;
}

/* Each line is "NUMBER:CONTROLLERS:GROUP", with no controllers for cgroup v2. */
static uint64_t limit_of_process(const char *root, Controller controller)
{
    char line[PATH_MAX / 2];
    uint64_t least = UINT64_MAX;

    (void)snprintf(line, sizeof line, "%s/proc/self/cgroup", root);

    FILE *groups = fopen(line, "r");

    if (!groups)
        return least;
    while (fgets(line, sizeof line, groups)) {
        char *rest = line;
        char *group = strsep(&rest, "\n");

        (void)strsep(&group, ":");

        char *names = strsep(&group, ":");
        bool unified = group && *names == '\0';

        if (group && (unified || is_listed(controller.name, names))) {
            uint64_t own = limit_of_ancestry(root, controller, group, unified);

            least = MIN(least, own);
        }
    }
    (void)fclose(groups);
    return least;
}

uint64_t cgroup_cores(const char *root)
{
    return limit_of_process(root, (Controller){"cpu", cores_of_group});
}

uint64_t cgroup_memory_bytes(const char *root)
{
    return limit_of_process(root, (Controller){"memory", bytes_of_group});
}
