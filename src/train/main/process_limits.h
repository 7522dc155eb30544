/* Keeps the trainer out of the server's way. */
#ifndef DPT_TRAIN_MAIN_PROCESS_LIMITS_H
#define DPT_TRAIN_MAIN_PROCESS_LIMITS_H

#include <stdbool.h>

/* Lowers the priority, and makes this process the first choice of the out-of-memory killer. */
void yield_to_server(void);

/*
 * Allows at most `wanted` threads (0: no wish), within the CPU affinity, the container's quota and
 * what OpenBLAS can bear. With `announce`, the user is told when the last of these is the limit.
 */
void start_threads(int wanted, bool announce);

#endif
