/* The GPU's tasks, compiled for Thrust's CPU back end, against the CPU's own loops. */
#include "../../cuda/tasks/tasks.h"
#include "../unit/check.h"
#include "../unit/contract.h"
#include "device/cpu/cpu.h"

static bool run_task(const OffloadTask *task, Fault *failure)
{
    return run_thrust_task(get_cpu_device(), task, failure);
}

int main(void)
{
    check_tasks(&(Device){.run_task = run_task}, "Thrust on the CPU");
    return check_done();
}
