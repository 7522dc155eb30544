/* The limits that a container or a systemd unit sets on this process. */
#ifndef DPT_UTIL_CGROUP_H
#define DPT_UTIL_CGROUP_H

#include <stdint.h>

/* UINT64_MAX without a limit. `root` holds "proc" and "sys"; it is "" outside tests. */
uint64_t cgroup_cores(const char *root);
uint64_t cgroup_memory_bytes(const char *root);

#endif
