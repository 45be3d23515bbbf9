// A process's place in a parallel job, as mpirun, torchrun and srun tell it in the environment.
#ifndef KERNHONE_BASE_RANK_H
#define KERNHONE_BASE_RANK_H

#include <stdbool.h>
#include <stdint.h>

// Zeroed, it is of a process that is in no job, or in a job of one.
struct rank {
    uint32_t number, count;
};

struct rank rank_own(void);
// Of another process, as it was started. False, with `rank` as it was, if its environment cannot be
// seen: it has ended, or is in the middle of an exec.
bool rank_of_process(uint32_t process_id, struct rank *rank);

#endif
