// Objects: the programs, libraries and other code that the sampled processes map. A file is opened
// when it is mapped and kept open, so it can be read after it has been removed or replaced.
#ifndef KERNHONE_COLLECT_CPU_OBJECTS_H
#define KERNHONE_COLLECT_CPU_OBJECTS_H

#include <elfutils/libdw.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/map.h"

enum object_kind {
    OBJECT_FILE,
    OBJECT_GENERATED, // one process's code that is in no file
    OBJECT_KERNEL,
};

struct object {
    // These never change.
    enum object_kind kind;
    uint64_t id; // the same whenever the same file is opened
    char *path;
    int descriptor;      // -1 if there is no file to read
    const char *problem; // why not
    struct stat status;
    uint32_t process; // of generated code

    // For the thread that unwinds.
    uint64_t serial; // never the same twice
    size_t mapping_count;
    Elf *elf;
    bool has_read_tables;
    Dwarf *dwarf;
    Dwarf_CFI *tables[2]; // .eh_frame and .debug_frame

    // For the thread that names.
    struct names *names;
};

typedef ARRAY(struct object *) object_list;

// A zeroed struct is empty.
struct objects {
    struct map by_id;
    uint64_t opened;
};

// What the kernel tells of a new mapping of code.
struct mapped_code {
    uint32_t process;
    uint64_t start, size, offset, inode;
    const char *path;
    struct timespec when; // by the wall clock
};

// NULL when memory runs out.
struct object *objects_find(struct objects *objects, const struct mapped_code *code);

// What to take from an address in this mapping, to get the address that the object knows it by.
uint64_t object_bias(const struct object *object, const struct mapped_code *code);

// Whether the file has been written to since it was opened.
bool object_has_changed(const struct object *object);

// The rules for leaving the function at an address, to be freed; NULL if there are none.
Dwarf_Frame *object_unwind_rules(struct object *object, uint64_t address);

// Whether the address is in the first instructions that the kernel starts this object with.
bool object_is_entry(const struct object *object, uint64_t address);

// Moves the objects that no process maps to `retired`, if more than `kept` are open.
void objects_retire(struct objects *objects, size_t kept, object_list *retired);
// For a retired object, whose names have been freed.
void object_free(struct object *object);

// NULL if there is no section of this name with contents.
Elf_Scn *elf_find_section(Elf *elf, const char *name);

#endif
