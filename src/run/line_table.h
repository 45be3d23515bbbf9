// Source lines of NVIDIA machine code, from a cubin's DWARF line table.
//
// elfutils is not used for this: the table's addresses are relocated against one section for each
// function, and NVIDIA's extension for inlined calls counts its rows in a way of its own.
#ifndef KERNHONE_RUN_LINE_TABLE_H
#define KERNHONE_RUN_LINE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct line_table;

struct source_line {
    const char *file; // lives as long as the table
    uint32_t line, column;
    uint64_t file_size; // when it was compiled; 0 if unknown
};

// NULL if the bytes are no ELF file, or memory ran out. What is damaged in a table is left out.
// The bytes are not needed afterwards.
struct line_table *line_table_read(const void *cubin, size_t size);
void line_table_free(struct line_table *table);

// The line of the instruction at `offset` in the code of `function`. Code that was inlined from a
// vendor's header gets the line that called it.
bool line_table_find(const struct line_table *table, const char *function, uint32_t offset,
                     struct source_line *found);

#endif
