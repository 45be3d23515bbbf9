#include "validate/types/dwarf.h"

#include <stdio.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/map.h"
#include "run/elf_image.h"

enum attribute {
    AT_NAME = 0x03,
    AT_BYTE_SIZE = 0x0b,
    AT_BIT_SIZE = 0x0d,
    AT_UPPER_BOUND = 0x2f,
    AT_ABSTRACT_ORIGIN = 0x31,
    AT_COUNT = 0x37,
    AT_MEMBER_LOCATION = 0x38,
    AT_DECLARATION = 0x3c,
    AT_ENCODING = 0x3e,
    AT_SPECIFICATION = 0x47,
    AT_TYPE = 0x49,
    AT_LINKAGE_NAME = 0x6e,
    AT_STRING_OFFSETS_BASE = 0x72,
    AT_OLD_LINKAGE_NAME = 0x2007,
};

// How a form is stored: in so many bytes, or as one of these.
enum { VARYING = 17, SIGNED, OFFSET, ADDRESS, INLINE_STRING, IMPLICIT };
// And what it means.
enum meaning {
    UNREADABLE,
    NUMBER,
    OTHER,
    BLOCK,
    STRING,
    LINE_STRING,
    STRING_INDEX,
    NEAR,
    FAR,
    FLAG
};

static const struct form {
    uint8_t storage, meaning;
} forms[] = {
    [0x01] = {ADDRESS, OTHER},
    [0x03] = {2, BLOCK},
    [0x04] = {4, BLOCK},
    [0x05] = {2, NUMBER},
    [0x06] = {4, NUMBER},
    [0x07] = {8, NUMBER},
    [0x08] = {INLINE_STRING, OTHER},
    [0x09] = {VARYING, BLOCK},
    [0x0a] = {1, BLOCK},
    [0x0b] = {1, NUMBER},
    [0x0c] = {1, NUMBER},
    [0x0d] = {SIGNED, NUMBER},
    [0x0e] = {OFFSET, STRING},
    [0x0f] = {VARYING, NUMBER},
    [0x10] = {OFFSET, FAR},
    [0x11] = {1, NEAR},
    [0x12] = {2, NEAR},
    [0x13] = {4, NEAR},
    [0x14] = {8, NEAR},
    [0x15] = {VARYING, NEAR},
    [0x17] = {OFFSET, NUMBER},
    [0x18] = {VARYING, BLOCK},
    [0x19] = {0, FLAG},
    [0x1a] = {VARYING, STRING_INDEX},
    [0x1b] = {VARYING, OTHER},
    [0x1c] = {4, OTHER},
    [0x1d] = {OFFSET, OTHER},
    [0x1e] = {16, OTHER},
    [0x1f] = {OFFSET, LINE_STRING},
    [0x20] = {8, OTHER},
    [0x21] = {IMPLICIT, NUMBER},
    [0x22] = {VARYING, OTHER},
    [0x23] = {VARYING, OTHER},
    [0x24] = {8, OTHER},
    [0x25] = {1, STRING_INDEX},
    [0x26] = {2, STRING_INDEX},
    [0x27] = {3, STRING_INDEX},
    [0x28] = {4, STRING_INDEX},
    [0x29] = {1, OTHER},
    [0x2a] = {2, OTHER},
    [0x2b] = {3, OTHER},
    [0x2c] = {4, OTHER},
};

struct unit {
    uint64_t start, first_entry, end, abbreviations_at, string_offsets_at;
    int version, offset_bytes, address_bytes;
    bool is_prepared;
    struct map abbreviations; // a code, to where its tag is
};

struct dwarf {
    Elf *elf;
    struct cursor info, abbreviations, strings, line_strings, string_offsets;
    ARRAY(struct unit) units;
};

struct value {
    uint64_t number;
    const char *string;
};

static struct cursor from(struct cursor section, uint64_t offset) {
    take_part(&section, offset);
    return section;
}

// In a file that is not linked, offsets into other sections are still addends. Each fits in the low
// half of its place, whatever its width.
static void add_offsets(Elf *elf, const char *name, const Elf_Data *contents) {
    char own_name[64];
    snprintf(own_name, sizeof own_name, ".rela%s", name);
    Elf_Data *list = elf_getdata(elf_image_section(elf, own_name), NULL);
    GElf_Rela it;
    for (int at = 0; list && gelf_getrela(list, at, &it); at++)
        if (it.r_addend && it.r_offset < contents->d_size && contents->d_size - it.r_offset >= 4)
            memcpy((char *)contents->d_buf + it.r_offset, &(uint32_t){(uint32_t)it.r_addend}, 4);
}

static struct cursor section_of(Elf *elf, const char *name) {
    Elf_Scn *section = elf_image_section(elf, name);
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED)
        elf_compress(section, 0, 0);
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf) return cursor_over("", 0);
    GElf_Ehdr file;
    if (gelf_getehdr(elf, &file) && file.e_type == ET_REL) add_offsets(elf, name, data);
    return cursor_over(data->d_buf, data->d_size);
}

static void list_units(struct dwarf *dwarf) {
    enum { COMPILE_UNIT = 1, PARTIAL_UNIT = 3 };
    for (struct cursor rest = dwarf->info; cursor_left(&rest);) {
        struct unit unit = {.start = (uint64_t)(rest.next - dwarf->info.next), .offset_bytes = 4};
        uint64_t length = take_fixed(&rest, 4), kind = COMPILE_UNIT;
        if (length == UINT32_MAX) length = take_fixed(&rest, unit.offset_bytes = 8);
        struct cursor head = take_part(&rest, length);
        unit.version = (int)take_fixed(&head, 2);
        if (unit.version >= 5) {
            kind = take_fixed(&head, 1);
            unit.address_bytes = (int)take_fixed(&head, 1);
        }
        unit.abbreviations_at = take_fixed(&head, unit.offset_bytes);
        if (unit.version < 5) unit.address_bytes = (int)take_fixed(&head, 1);
        unit.first_entry = (uint64_t)(head.next - dwarf->info.next);
        unit.end = (uint64_t)(head.end - dwarf->info.next);
        if (unit.version >= 2 && unit.version <= 5 && unit.address_bytes <= 8 && !head.overran &&
            (kind == COMPILE_UNIT || kind == PARTIAL_UNIT) && !ARRAY_PUSH(&dwarf->units, unit))
            return;
    }
}

struct dwarf *dwarf_open(void *bytes, size_t size) {
    struct dwarf *dwarf = calloc(1, sizeof *dwarf);
    if (dwarf && (dwarf->elf = elf_image_open(bytes, size))) {
        dwarf->info = section_of(dwarf->elf, ".debug_info");
        dwarf->abbreviations = section_of(dwarf->elf, ".debug_abbrev");
        dwarf->strings = section_of(dwarf->elf, ".debug_str");
        dwarf->line_strings = section_of(dwarf->elf, ".debug_line_str");
        dwarf->string_offsets = section_of(dwarf->elf, ".debug_str_offsets");
        list_units(dwarf);
        if (dwarf->units.count) return dwarf;
    }
    dwarf_close(dwarf);
    return NULL;
}

void dwarf_close(struct dwarf *dwarf) {
    if (!dwarf) return;
    ARRAY_EACH (unit, &dwarf->units) map_free(&unit->abbreviations);
    ARRAY_FREE(&dwarf->units);
    elf_end(dwarf->elf);
    free(dwarf);
}

// NVIDIA keeps names in the entries themselves.
bool dwarf_mentions(const struct dwarf *dwarf, const char *text) {
    return memmem(dwarf->strings.next, cursor_left(&dwarf->strings), text, strlen(text)) ||
           memmem(dwarf->info.next, cursor_left(&dwarf->info), text, strlen(text));
}

// The first that ends after the place; NULL if there is none.
static struct unit *unit_from(const struct dwarf *dwarf, uint64_t place) {
    size_t low = 0, high = dwarf->units.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (dwarf->units.items[middle].end <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low < dwarf->units.count ? &dwarf->units.items[low] : NULL;
}

struct specification {
    uint64_t attribute, implicit;
    struct form form;
};

static bool take_specification(struct cursor *list, struct specification *it) {
    it->attribute = take_varying(list, false);
    uint64_t form = take_varying(list, false);
    it->form = form < COUNT_OF(forms) ? forms[form] : (struct form){0};
    it->implicit = it->form.storage == IMPLICIT ? take_varying(list, true) : 0;
    return it->attribute || form;
}

static const char *string_at(struct cursor section, uint64_t offset) {
    section = from(section, offset);
    return take_string(&section);
}

static uint64_t take_stored(const struct unit *unit, struct cursor *cursor, struct form form) {
    if (form.storage == VARYING || form.storage == SIGNED)
        return take_varying(cursor, form.storage == SIGNED);
    if (form.storage == ADDRESS || (form.meaning == FAR && unit->version == 2))
        return take_fixed(cursor, unit->address_bytes);
    if (form.storage == OFFSET) return take_fixed(cursor, unit->offset_bytes);
    struct cursor part = take_part(cursor, form.storage);
    return take_fixed(&part, LEAST(form.storage, 8));
}

static struct value take_value(const struct dwarf *dwarf, const struct unit *unit,
                               struct cursor *cursor, const struct specification *it) {
    enum { ADD_CONSTANT = 0x23 };
    if (it->form.storage == INLINE_STRING) return (struct value){.string = take_string(cursor)};
    uint64_t number =
        it->form.storage == IMPLICIT ? it->implicit : take_stored(unit, cursor, it->form);
    struct cursor part;
    switch ((enum meaning)it->form.meaning) {
    case UNREADABLE: cursor->overran = true; break;
    case OTHER: break;
    case NUMBER:
    case FAR: return (struct value){.number = number};
    case NEAR: return (struct value){.number = unit->start + number};
    case FLAG: return (struct value){.number = 1};
    case STRING: return (struct value){.string = string_at(dwarf->strings, number)};
    case LINE_STRING: return (struct value){.string = string_at(dwarf->line_strings, number)};
    case STRING_INDEX:
        part = from(dwarf->string_offsets,
                    unit->string_offsets_at + number * (uint64_t)unit->offset_bytes);
        return (struct value){.string =
                                  string_at(dwarf->strings, take_fixed(&part, unit->offset_bytes))};
    case BLOCK: // version 2 gives a member's offset as an expression
        part = take_part(cursor, number);
        if (take_fixed(&part, 1) == ADD_CONSTANT)
            return (struct value){.number = take_varying(&part, false)};
    }
    return (struct value){0};
}

static void keep(struct unit *unit, struct dwarf_entry *entry, uint64_t attribute,
                 struct value value) {
    switch (attribute) {
    case AT_NAME: entry->name = value.string; break;
    case AT_LINKAGE_NAME:
    case AT_OLD_LINKAGE_NAME: entry->linkage_name = value.string; break;
    case AT_TYPE: entry->type = value.number; break;
    case AT_ABSTRACT_ORIGIN:
    case AT_SPECIFICATION: entry->origin = value.number; break;
    case AT_BYTE_SIZE: entry->byte_size = value.number; break;
    case AT_BIT_SIZE: entry->is_bit_field = true; break;
    case AT_ENCODING: entry->encoding = value.number; break;
    case AT_MEMBER_LOCATION: entry->member_offset = value.number; break;
    case AT_COUNT: entry->count = value.number; break;
    case AT_UPPER_BOUND: entry->count = value.number + 1; break;
    case AT_DECLARATION: entry->is_declaration = value.number; break;
    case AT_STRING_OFFSETS_BASE: unit->string_offsets_at = value.number; break;
    default: break;
    }
}

static bool read_in(const struct dwarf *dwarf, struct unit *unit, uint64_t place,
                    struct dwarf_entry *entry) {
    struct cursor cursor = from(cursor_over(dwarf->info.next, unit->end), place);
    *entry = (struct dwarf_entry){.place = place};
    uint64_t code = take_varying(&cursor, false);
    if (code) {
        struct cursor list = {.next = map_get(&unit->abbreviations, code),
                              .end = dwarf->abbreviations.end};
        if (!list.next) return false;
        entry->tag = take_varying(&list, false);
        entry->has_children = take_fixed(&list, 1);
        for (struct specification it; take_specification(&list, &it) && !cursor.overran;)
            keep(unit, entry, it.attribute, take_value(dwarf, unit, &cursor, &it));
    }
    entry->next = (uint64_t)(cursor.next - dwarf->info.next);
    return !cursor.overran;
}

static void prepare(const struct dwarf *dwarf, struct unit *unit) {
    unit->is_prepared = true;
    struct cursor list = from(dwarf->abbreviations, unit->abbreviations_at);
    for (uint64_t code; (code = take_varying(&list, false)) &&
                        map_put(&unit->abbreviations, code, (void *)list.next);) {
        take_varying(&list, false);
        take_fixed(&list, 1);
        for (struct specification it; take_specification(&list, &it);) continue;
    }
    struct dwarf_entry root; // which says where the unit's strings are
    read_in(dwarf, unit, unit->first_entry, &root);
}

bool dwarf_read(struct dwarf *dwarf, uint64_t place, struct dwarf_entry *entry) {
    struct unit *unit = unit_from(dwarf, place);
    if (!unit || place < unit->first_entry) return false;
    if (!unit->is_prepared) prepare(dwarf, unit);
    return read_in(dwarf, unit, place, entry);
}

// The place after an entry and all its descendants; 0 if they are damaged.
static uint64_t past_children(struct dwarf *dwarf, const struct dwarf_entry *entry) {
    struct dwarf_entry inner = *entry;
    for (size_t depth = entry->has_children; depth; depth += inner.tag ? inner.has_children : -1)
        if (!dwarf_read(dwarf, inner.next, &inner)) return 0;
    return inner.next;
}

bool dwarf_next_outer(struct dwarf *dwarf, struct dwarf_entry *entry) {
    uint64_t place =
        (entry->tag == TAG_SUBPROGRAM ? past_children(dwarf, entry) : 0) ?: entry->next;
    for (const struct unit *unit; (unit = unit_from(dwarf, place)); place = unit->end)
        if (dwarf_read(dwarf, MOST(place, unit->first_entry), entry)) return true;
    return false;
}

bool dwarf_next_child(struct dwarf *dwarf, const struct dwarf_entry *parent,
                      struct dwarf_entry *child) {
    return parent->has_children &&
           dwarf_read(dwarf, child->tag ? past_children(dwarf, child) : parent->next, child) &&
           child->tag;
}
