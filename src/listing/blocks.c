// Basic blocks of machine code. One starts at a label, or after an instruction that may leave it.
// All of its instructions run equally often, so its first stands for it.
#include <string.h>

#include "base/demangle.h"
#include "base/document.h"
#include "base/text.h"
#include "collect/scope.h"
#include "listing/listing.h"

struct machine_block {
    uint64_t kernel, number;
    const char *function, *file; // that of its first instruction with a line
    uint64_t first_line, last_line;
    json_t *opcodes; // how often each occurs
    ARRAY(uint64_t) instructions;
};

// "LDG" from "@!P0 LDG.E.64 R2, desc[UR4][R2.64]".
static void find_opcode(const char *text, char opcode[32]) {
    if (*text == '@') text += strcspn(text, " ");
    text += strspn(text, " ");
    snprintf(opcode, 32, "%.*s", (int)strcspn(text, ". "), text);
}

static bool may_leave(const char *opcode) {
    static const char *const opcodes[] = {"BRA", "BRX",  "BRXU", "JMP",  "JMX",   "JMXU",    "CALL",
                                          "RET", "EXIT", "BPT",  "KILL", "BSYNC", "WARPSYNC"};
    for (size_t at = 0; at < COUNT_OF(opcodes); at++)
        if (strcmp(opcode, opcodes[at]) == 0) return true;
    return false;
}

static bool is_in_scope(const struct scope *scope, const struct machine_block *block) {
    for (uint64_t line = block->first_line; line <= block->last_line; line++)
        if (scope_wants(scope, block->file, line)) return true;
    return false;
}

static void end_block(struct run *run, const struct scope *scope, struct machine_block *block) {
    struct arena arena = {0};
    struct text opcodes = {0};
    const char *opcode;
    json_t *count;
    json_object_foreach (block->opcodes, opcode, count)
        text_format(&opcodes, "%s %lld\n", opcode, (long long)json_integer_value(count));
    if (block->instructions.count && is_in_scope(scope, block)) {
        uint64_t id = block->instructions.items[0];
        run_execute(run, "INSERT OR IGNORE INTO blocks VALUES(?, ?, ?, ?, ?, ?, ?, ?, NULL)",
                    "iititppt", id, block->kernel, demangle(&arena, block->function), block->number,
                    block->file, block->first_line, block->last_line, text_string(&opcodes));
        ARRAY_EACH (instruction, &block->instructions)
            run_execute(run, "INSERT INTO members VALUES(?, ?)", "ii", *instruction, id);
    }
    block->number += block->instructions.count > 0;
    block->instructions.count = block->first_line = block->last_line = 0;
    block->file = NULL;
    json_object_clear(block->opcodes);
    text_free(&opcodes);
    arena_release(&arena);
}

static void add_line(struct machine_block *block, struct rows *instruction, int file_column) {
    uint64_t line = row_count(instruction, file_column + 1);
    if (!line || row_is_null(instruction, file_column)) return;
    if (!block->file) block->file = row_keep(instruction, file_column);
    if (!block->file || strcmp(block->file, row_text(instruction, file_column)) != 0) return;
    if (!block->first_line || line < block->first_line) block->first_line = line;
    if (line > block->last_line) block->last_line = line;
}

static void find_blocks(struct run *run, const struct scope *scope) {
    enum { ID, KERNEL, FUNCTION, OFFSET, TEXT, LABEL, SOURCE_FILE };
    struct machine_block block = {.opcodes = json_object()};
    struct rows *row =
        run_query(run,
                  "SELECT id, kernel, function, offset, text, label, file, line FROM instructions"
                  " WHERE text IS NOT NULL ORDER BY kernel, code, function, offset",
                  "");
    while (rows_next(row)) {
        if (!row_is_null(row, LABEL) || !row_count(row, OFFSET)) end_block(run, scope, &block);
        if (!row_count(row, OFFSET)) {
            block.kernel = row_count(row, KERNEL);
            block.function = row_keep(row, FUNCTION);
            block.number = 0;
        }
        char opcode[32];
        find_opcode(row_text(row, TEXT), opcode);
        document_put_count(block.opcodes, opcode, document_get_count(block.opcodes, opcode) + 1);
        add_line(&block, row, SOURCE_FILE);
        if (!block.function || !ARRAY_PUSH(&block.instructions, row_count(row, ID)))
            run_mark_out_of_memory(run);
        if (may_leave(opcode)) end_block(run, scope, &block);
    }
    end_block(run, scope, &block);
    json_decref(block.opcodes);
    ARRAY_FREE(&block.instructions);
}

void listing_add_blocks(struct run *run) {
    if (!rows_next(run_query(run, "SELECT 1 FROM executions", ""))) return;
    struct scope scope = {0};
    struct error error;
    const char *words = run_fact(run, "--scope");
    if (words) scope_parse(&scope, "--scope", words, &error);
    run_execute(run, "CREATE TEMP TABLE members(instruction INTEGER PRIMARY KEY, block INTEGER)",
                "");
    find_blocks(run, &scope);
    scope_free(&scope);
    if (!words && !rows_next(run_query(run, "SELECT 1 FROM blocks", "")))
        run_add_note(run, NOTE_FAULT, 0,
                     "basic blocks cannot be found without the disassembled code");

    // Samples differ from launch to launch, so each has a tally of its own.
    run_execute(run, "UPDATE launches SET tally = (process << 40) + number", "");
    run_execute(
        run,
        "INSERT INTO block_counts SELECT (process << 40) + launch, blocks.id, waves, lanes, NULL"
        " FROM executions JOIN blocks ON blocks.id = instruction",
        "");
    run_execute(run,
                "UPDATE block_counts SET cycles = sampled.cycles FROM"
                " (SELECT (process << 40) + launch AS tally, block, sum(cycles) AS cycles"
                "  FROM stalls JOIN members USING (instruction) GROUP BY 1, 2) AS sampled"
                " WHERE (block_counts.tally, block_counts.block) = (sampled.tally, sampled.block)",
                "");
}
