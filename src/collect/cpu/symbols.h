// Ranges of addresses, each with a value: symbols, compilation units, functions.
#ifndef KERNHONE_COLLECT_CPU_SYMBOLS_H
#define KERNHONE_COLLECT_CPU_SYMBOLS_H

#include <libelf.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/array.h"

struct span {
    uint64_t start, end; // a symbol with no size ends where it starts
    uint64_t rank;       // of those that start together, the highest is found
    const void *value;   // for a symbol, its name
};

typedef ARRAY(struct span) span_list;

void spans_sort(span_list *spans);
// The last span that starts at or before the address, which may lie past its end; or NULL.
const struct span *spans_find(const span_list *spans, uint64_t address);

// These add functions and sort the list. What cannot be read, or kept, is left out.

// From .symtab and .dynsym. The names belong to `elf`, which may be NULL.
void symbols_add_elf(span_list *symbols, Elf *elf);
// From /proc/kallsyms, if it shows addresses.
void symbols_add_kernel(span_list *symbols, struct arena *arena);
// From /tmp/perf-PID.map, where JIT compilers list their code. Reads from `*offset`, and moves it.
void symbols_add_generated(span_list *symbols, struct arena *arena, uint32_t process,
                           off_t *offset);

// Where the function around an address starts, by the index of the unwind tables, which stripping
// leaves in place. 0 if that does not say.
uint64_t symbols_unwind_start(Elf *elf, uint64_t address);

#endif
