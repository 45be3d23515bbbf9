// The entries of an ELF file's DWARF, versions 2 to 5, with the few attributes that describe types.
// It is our own because GPU hosts often lack libdw. What is damaged reads as absent.
#ifndef KERNHONE_VALIDATE_TYPES_DWARF_H
#define KERNHONE_VALIDATE_TYPES_DWARF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum dwarf_tag {
    TAG_ARRAY = 0x01,
    TAG_CLASS = 0x02,
    TAG_ENUMERATION = 0x04,
    TAG_PARAMETER = 0x05,
    TAG_MEMBER = 0x0d,
    TAG_POINTER = 0x0f,
    TAG_REFERENCE = 0x10,
    TAG_STRUCTURE = 0x13,
    TAG_TYPEDEF = 0x16,
    TAG_UNION = 0x17,
    TAG_INHERITANCE = 0x1c,
    TAG_SUBRANGE = 0x21,
    TAG_BASE = 0x24,
    TAG_CONST = 0x26,
    TAG_SUBPROGRAM = 0x2e,
    TAG_VARIABLE = 0x34,
    TAG_VOLATILE = 0x35,
    TAG_RESTRICT = 0x37,
    TAG_ATOMIC = 0x47,
    TAG_PARAMETER_PACK = 0x4108,
};

// Places are offsets in .debug_info, and 0 stands for none.
struct dwarf_entry {
    uint64_t tag;         // 0 ends a list of children
    uint64_t place, next; // `next` is its first child, if it has children
    bool has_children, is_declaration, is_bit_field;
    const char *name, *linkage_name; // NULL if absent
    uint64_t type, origin;           // `origin` is the entry that this one completes
    uint64_t byte_size, encoding, member_offset, count;
};

struct dwarf;

// NULL if the bytes, which must outlive it, have no DWARF. libelf may write to them.
struct dwarf *dwarf_open(void *bytes, size_t size);
void dwarf_close(struct dwarf *dwarf);
// A quick look for a name.
bool dwarf_mentions(const struct dwarf *dwarf, const char *text);

bool dwarf_read(struct dwarf *dwarf, uint64_t place, struct dwarf_entry *entry);
// Each entry that is not inside a function, in turn. `entry` starts zeroed.
bool dwarf_next_outer(struct dwarf *dwarf, struct dwarf_entry *entry);
// Each child in turn. `child` starts zeroed.
bool dwarf_next_child(struct dwarf *dwarf, const struct dwarf_entry *parent,
                      struct dwarf_entry *child);

#endif
