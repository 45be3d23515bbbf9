// Lines and inlined calls, from an object's DWARF.
#ifndef KERNHONE_COLLECT_CPU_DEBUG_INFO_H
#define KERNHONE_COLLECT_CPU_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "collect/cpu/symbols.h"

enum { MOST_INLINED = 64 };

// A function at an address. Strings are NULL, and lines 0, where they are not known.
struct named_frame {
    const char *name;
    const char *function_file, *file; // where it is defined, and where the address is
    uint64_t function_line, line;
};

// A zeroed struct knows nothing.
struct debug_info {
    Elf *separate; // the file that holds the DWARF, if that is not the object
    int separate_descriptor;
    Dwarf *dwarf;
    struct arena arena;
    ARRAY(struct unit *) units;
    span_list unit_spans;
};

// Looks in the object, then for a separate file on this machine, by build id and by debug link.
void debug_info_open(struct debug_info *info, Elf *elf, const char *path);
// Until this is called, there are no lines.
void debug_info_read(struct debug_info *info, Elf *elf);
void debug_info_close(struct debug_info *info);

// Fills in the function around the address and then those inlined into it, with names as the linker
// has them, and gives their count: at least 1. Paths live in `arena`.
size_t debug_info_frames(struct debug_info *info, uint64_t address, struct arena *arena,
                         struct named_frame frames[MOST_INLINED]);

#endif
