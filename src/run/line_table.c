#include "run/line_table.h"

#include <string.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "run/elf_image.h"

enum {
    OP_EXTENDED,
    OP_COPY,
    OP_ADVANCE_PC,
    OP_ADVANCE_LINE,
    OP_SET_FILE,
    OP_SET_COLUMN,
    OP_CONST_ADD_PC = 8,
    OP_FIXED_ADVANCE_PC,
};
enum { EXTENDED_END_SEQUENCE = 1, EXTENDED_SET_ADDRESS = 2, EXTENDED_INLINED_CALL = 0x90 };

struct source_file {
    const char *path;
    uint64_t size;
    bool is_vendors;
};

struct row {
    uint64_t section; // the hash of its function's name
    uint64_t offset;
    size_t order;
    struct source_line source; // with no file at the end of a sequence
    bool is_vendors;
};

struct line_table {
    struct arena arena;
    ARRAY(struct row) rows;
};

// Where a relocation of the table points.
struct place {
    uint64_t section, offset;
    bool adds_contents;
};

struct decoder {
    struct line_table *table;
    const unsigned char *start;
    struct map places; // the offset of an address in the table, to its place
    bool out_of_memory;

    uint8_t instruction_bytes, line_range, opcode_base;
    int8_t line_base;
    const unsigned char *operand_counts;
    ARRAY(const char *) folders;
    ARRAY(struct source_file) files;
};

struct state {
    uint64_t section, offset, file, line, column;
    uint64_t caller; // a row of this sequence, from 1; 0 if the code was not inlined
    size_t first_row;
};

static void read_files(struct decoder *decoder, struct cursor *header) {
    decoder->folders.count = decoder->files.count = 0;
    for (const char *folder; *(folder = take_string(header));)
        decoder->out_of_memory |= !ARRAY_PUSH(&decoder->folders, folder);
    for (const char *name; *(name = take_string(header));) {
        uint64_t folder = take_varying(header, false) - 1;
        take_varying(header, false); // the time
        struct source_file file = {
            .path = path_join(&decoder->table->arena,
                              folder < decoder->folders.count ? decoder->folders.items[folder] : "",
                              name),
            .size = take_varying(header, false),
        };
        file.is_vendors = file.path && path_is_vendor_header(file.path);
        decoder->out_of_memory |= !file.path || !ARRAY_PUSH(&decoder->files, file);
    }
}

static bool read_header(struct decoder *decoder, struct cursor *unit) {
    uint64_t version = take_fixed(unit, 2);
    struct cursor header = take_part(unit, take_fixed(unit, 4));
    decoder->instruction_bytes = (uint8_t)take_fixed(&header, 1);
    take_fixed(&header, version >= 4 ? 2 : 1);
    decoder->line_base = (int8_t)take_fixed(&header, 1);
    decoder->line_range = (uint8_t)take_fixed(&header, 1);
    decoder->opcode_base = (uint8_t)take_fixed(&header, 1);
    if (version < 2 || version > 4 || !decoder->line_range || !decoder->opcode_base ||
        header.end - header.next < decoder->opcode_base)
        return false;
    decoder->operand_counts = take_part(&header, decoder->opcode_base - 1).next;
    read_files(decoder, &header);
    return true;
}

static void add_row(struct decoder *decoder, const struct state *state) {
    struct line_table *table = decoder->table;
    struct row row = {
        .section = state->section, .offset = state->offset, .order = table->rows.count};
    if (state->file - 1 < decoder->files.count && state->line) {
        const struct source_file *file = &decoder->files.items[state->file - 1];
        row.source = (struct source_line){file->path, (uint32_t)state->line,
                                          (uint32_t)state->column, file->size};
        row.is_vendors = file->is_vendors;
    }
    // The caller's row has already been led out of the vendor's headers, if it can be.
    if (row.is_vendors && state->caller - 1 < table->rows.count - state->first_row) {
        const struct row *caller = &table->rows.items[state->first_row + state->caller - 1];
        if (caller->source.file && !caller->is_vendors) {
            row.source = caller->source;
            row.is_vendors = false;
        }
    }
    decoder->out_of_memory |= !ARRAY_PUSH(&table->rows, row);
}

static struct state new_sequence(const struct decoder *decoder) {
    return (struct state){.file = 1, .line = 1, .first_row = decoder->table->rows.count};
}

static void run_extended(struct decoder *decoder, struct state *state, struct cursor operation) {
    uint64_t opcode = take_fixed(&operation, 1);
    if (opcode == EXTENDED_END_SEQUENCE) {
        state->file = 0;
        add_row(decoder, state);
        *state = new_sequence(decoder);
    } else if (opcode == EXTENDED_SET_ADDRESS) {
        const struct place *place =
            map_get(&decoder->places, (uint64_t)(operation.next - decoder->start));
        state->section = place ? place->section : 0;
        if (place)
            state->offset = place->offset + (place->adds_contents ? take_fixed(&operation, 8) : 0);
    } else if (opcode == EXTENDED_INLINED_CALL) {
        state->caller = take_varying(&operation, false);
    }
}

static void run_program(struct decoder *decoder, struct cursor *program) {
    struct state state = new_sequence(decoder);
    uint64_t step = decoder->instruction_bytes;
    while (program->next < program->end) {
        int opcode = (int)take_fixed(program, 1), special = opcode - decoder->opcode_base;
        if (special >= 0) {
            state.offset += special / decoder->line_range * step;
            state.line += (uint64_t)(decoder->line_base + special % decoder->line_range);
            add_row(decoder, &state);
            continue;
        }
        switch (opcode) {
        case OP_EXTENDED:
            run_extended(decoder, &state, take_part(program, take_varying(program, false)));
            break;
        case OP_COPY: add_row(decoder, &state); break;
        case OP_ADVANCE_PC: state.offset += take_varying(program, false) * step; break;
        case OP_ADVANCE_LINE: state.line += take_varying(program, true); break;
        case OP_SET_FILE: state.file = take_varying(program, false); break;
        case OP_SET_COLUMN: state.column = take_varying(program, false); break;
        case OP_CONST_ADD_PC:
            state.offset += (255 - decoder->opcode_base) / decoder->line_range * step;
            break;
        case OP_FIXED_ADVANCE_PC: state.offset += take_fixed(program, 2); break;
        default:
            for (int at = 0; at < decoder->operand_counts[opcode - 1]; at++)
                take_varying(program, false);
        }
    }
}

static void read_relocations(struct decoder *decoder, Elf *elf, Elf_Scn *section,
                             const GElf_Shdr *header) {
    Elf_Data *entries = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(elf, header->sh_link), NULL);
    for (int at = 0; entries && symbols; at++) {
        GElf_Rela entry;
        GElf_Rel plain;
        GElf_Sym symbol;
        if (header->sh_type == SHT_REL && gelf_getrel(entries, at, &plain))
            entry = (GElf_Rela){plain.r_offset, plain.r_info, 0};
        else if (!gelf_getrela(entries, at, &entry))
            return;
        if (!gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol)) continue;
        const char *function = elf_image_function_in(elf, symbol.st_shndx);
        if (!function) continue;
        struct place found = {hash_string(0, function), symbol.st_value + (uint64_t)entry.r_addend,
                              header->sh_type == SHT_REL};
        struct place *place = arena_copy(&decoder->table->arena, &found, sizeof found);
        decoder->out_of_memory |= !place || !map_put(&decoder->places, entry.r_offset, place);
    }
}

static void decode(struct decoder *decoder, Elf *elf) {
    Elf_Scn *table = elf_image_section(elf, ".debug_line");
    Elf_Data *lines = elf_getdata(table, NULL);
    for (Elf_Scn *section = NULL; lines && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_REL || header.sh_type == SHT_RELA) &&
            header.sh_info == elf_ndxscn(table))
            read_relocations(decoder, elf, section, &header);
    }
    if (!lines || !lines->d_buf) return;
    decoder->start = lines->d_buf;
    for (struct cursor rest = cursor_over(decoder->start, lines->d_size); rest.next < rest.end;) {
        struct cursor unit = take_part(&rest, take_fixed(&rest, 4));
        if (read_header(decoder, &unit)) run_program(decoder, &unit);
    }
}

// Of the rows at one address the last counts, and the end of a sequence gives way to any other.
static int compare_rows(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    if (a->section != b->section) return COMPARE(a->section, b->section);
    if (a->offset != b->offset) return COMPARE(a->offset, b->offset);
    if (!a->source.file != !b->source.file) return a->source.file ? 1 : -1;
    return COMPARE(a->order, b->order);
}

struct line_table *line_table_read(const void *cubin, size_t size) {
    Elf *elf = elf_image_open(cubin, size);
    struct decoder decoder = {.table = elf ? calloc(1, sizeof *decoder.table) : NULL};
    if (decoder.table) decode(&decoder, elf);
    elf_end(elf);
    map_free(&decoder.places);
    ARRAY_FREE(&decoder.folders);
    ARRAY_FREE(&decoder.files);
    if (!decoder.table || decoder.out_of_memory) {
        line_table_free(decoder.table);
        return NULL;
    }
    ARRAY_SORT(&decoder.table->rows, compare_rows);
    return decoder.table;
}

void line_table_free(struct line_table *table) {
    if (!table) return;
    ARRAY_FREE(&table->rows);
    arena_release(&table->arena);
    free(table);
}

bool line_table_find(const struct line_table *table, const char *function, uint32_t offset,
                     struct source_line *found) {
    struct row wanted = {.section = hash_string(0, function),
                         .offset = offset,
                         .order = SIZE_MAX,
                         .source.file = ""};
    size_t low = 0, high = table->rows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_rows(&table->rows.items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct row *row = low ? &table->rows.items[low - 1] : NULL;
    if (!row || row->section != wanted.section || !row->source.file) return false;
    *found = row->source;
    return true;
}
