// Finds a sample's callers, from its registers and its copy of the stack.
#ifndef KERNHONE_COLLECT_CPU_UNWIND_H
#define KERNHONE_COLLECT_CPU_UNWIND_H

#include "collect/cpu/processes.h"
#include "collect/cpu/registers.h"

enum { MOST_FRAMES = 1024, CACHED_RULES_BITS = 14 };

// For a caller, the address is inside the call instruction.
struct code_address {
    struct object *object; // NULL if nothing is known to be there
    uint64_t address;
};

struct call_stack {
    struct code_address frames[MOST_FRAMES]; // the innermost first
    size_t count;
    const char *gap; // a GAP_ name, or NULL if the stack is whole
};

struct snapshot {
    uint64_t registers[REGISTER_COUNT];
    const char *stack; // from the stack pointer on
    size_t size;
};

// A zeroed struct is ready.
struct unwinder {
    struct cached_rules {
        uint64_t serial, address;
        Dwarf_Frame *rules;
    } cache[1 << CACHED_RULES_BITS];
};

struct code_address code_address_of(const struct process *process, uint64_t address);

// Appends to `stack`, which has room for at least one frame.
void unwind(struct unwinder *unwinder, const struct process *process,
            const struct snapshot *snapshot, struct call_stack *stack);
void unwinder_free(struct unwinder *unwinder);

#endif
