#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "check.h"
#include "util/cgroup.h"

static char root[] = "/tmp/dpt.XXXXXX";

static void put(const char *name, const char *text)
{
    char path[256];

    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }

    FILE *file = fopen(path, "w");

    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        abort();
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *place)
{
    return remove(path);
}

static void check_limits(uint64_t bytes, uint64_t cores, const char *what)
{
    check(cgroup_memory_bytes(root) == bytes && cgroup_cores(root) == cores, "%s", what);
}

int main(void)
{
    if (!mkdtemp(root))
        abort();
    check_limits(UINT64_MAX, UINT64_MAX, "without control groups there is no limit");

    put("proc/self/cgroup", "0::/slice/unit\n");
    put("sys/fs/cgroup/slice/unit/memory.max", "max\n");
    put("sys/fs/cgroup/slice/unit/cpu.max", "350000 100000\n");
    put("sys/fs/cgroup/slice/memory.max", "8589934592\n");
    put("sys/fs/cgroup/slice/cpu.max", "max 100000\n");
    check_limits(8589934592, 3, "the limits of a unit and of the slice above it both bind");
    put("sys/fs/cgroup/memory.max", "4096\n");
    check_limits(4096, 3, "as do those of a container, at the top");

    put("proc/self/cgroup", "4:memory:/a\n3:cpuset:/b\n2:cpu,cpuacct:/a\n");
    put("sys/fs/cgroup/memory/a/memory.limit_in_bytes", "1024\n");
    put("sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "200000\n");
    put("sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/b/cpu.cfs_quota_us", "100000\n");
    put("sys/fs/cgroup/cpu/b/cpu.cfs_period_us", "100000\n");
    check_limits(1024, 2, "in cgroup v1, each controller has its own group");

    (void)nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return check_done();
}
