// The live processes and threads of a program, and what code each has where, as of the record that
// is being read. A zeroed struct is empty. Functions give false or NULL when memory runs out.
#ifndef KERNHONE_COLLECT_CPU_PROCESSES_H
#define KERNHONE_COLLECT_CPU_PROCESSES_H

#include "collect/cpu/objects.h"

enum { THREAD_NAME_SIZE = 16 };

struct mapping {
    uint64_t start, end, bias;
    struct object *object;
};

struct process {
    uint32_t id;
    size_t thread_count;
    ARRAY(struct mapping) mappings; // in order, and apart
};

struct thread {
    uint32_t id;
    struct process *process;
    char name[THREAD_NAME_SIZE];
    struct thread_tally *tally; // the profile's; cleared when the name changes
    bool is_rank_read; // into the tally; cleared by an exec, which brings a new environment
};

struct processes {
    struct map by_id, threads;
    struct objects objects;
};

// Adds the thread, and its process, if they are not known.
struct thread *processes_thread(struct processes *processes, uint32_t process, uint32_t thread);

bool processes_fork(struct processes *processes, uint32_t parent_thread, uint32_t process,
                    uint32_t thread);
bool processes_rename(struct processes *processes, uint32_t process, uint32_t thread,
                      const char *name, bool by_exec);
// The kernel does not report unmapping: code stays until other code takes its place.
bool processes_map(struct processes *processes, uint32_t thread, const struct mapped_code *code);
void processes_exit(struct processes *processes, uint32_t thread);

// Ends them all. The objects stay, to be retired.
void processes_clear(struct processes *processes);

// NULL if no code is there.
const struct mapping *process_find(const struct process *process, uint64_t address);

#endif
