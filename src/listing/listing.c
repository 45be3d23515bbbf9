#include "listing/listing.h"

#include <string.h>

#include "base/child.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "listing/lister.h"
#include "run/ingest.h"
#include "run/spool.h"

static const struct lister *const listers[] = {&cubin_lister, &amd_lister, &amd_bundle_lister,
                                               &ir_lister};

static bool list(struct listing *listing, struct error *error) {
    if (!file_read(listing->path, SIZE_MAX, &listing->bytes, error)) return false;
    for (size_t at = 0; at < COUNT_OF(listers); at++)
        if (listers[at]->knows(&listing->bytes)) return listers[at]->list(listing, error);
    return FAIL(error, "it is of no known kind");
}

bool lister_hand_on(struct listing *listing, const char *path, struct error *error) {
    listing->path = path;
    text_clear(&listing->bytes);
    return list(listing, error);
}

bool lister_run(const char *const *words, struct text *output, struct error *error) {
    struct text complaints = {0};
    struct child_result result = {0};
    struct child_options options = {
        .arguments = words, .output = output ? output : &complaints, .errors = &complaints};
    bool ran = child_run(&options, &result, error) &&
               (!result.status ||
                FAIL(error, "%s failed: %.*s", path_name(words[0]),
                     (int)strcspn(text_string(&complaints), "\n"), text_string(&complaints)));
    text_free(&complaints);
    return ran;
}

static void store(struct run *run, struct map *kept_files, uint64_t code,
                  const struct listed_function *function) {
    ARRAY_EACH (instruction, &function->instructions) {
        const struct source_line *source = &instruction->source;
        run_execute(run, "INSERT OR REPLACE INTO instructions VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    "iiititptt",
                    instruction_id(function->kernel, code, function->symbol, instruction->offset),
                    function->kernel, code, function->symbol, instruction->offset, source->file,
                    (uint64_t)source->line, instruction->text, instruction->label);
        uint64_t key = hash_string(0, source->file);
        if (source->file && !map_get(kept_files, key) && map_put(kept_files, key, run))
            run_keep_source(run, source->file, source->file_size);
    }
}

static void add_code(struct run *run, struct map *kept_files, uint64_t code, const char *path) {
    struct listing listing = {.path = path};
    struct rows *wanted =
        run_query(run,
                  "SELECT DISTINCT kernel, function, arch FROM instructions"
                  " JOIN kernels ON kernels.id = kernel WHERE code = ? AND text IS NULL",
                  "i", code);
    while (rows_next(wanted)) {
        struct listed_function function = {.kernel = row_count(wanted, 0),
                                           .symbol = row_keep(wanted, 1)};
        listing.arch_name = row_keep(wanted, 2);
        if (function.symbol && !ARRAY_PUSH(&listing.functions, function))
            run_mark_out_of_memory(run);
    }
    struct error error;
    if (!list(&listing, &error)) {
        error_set(&error, "some code is not disassembled: %s", error.message);
        run_add_note(run, NOTE_REMARK, 0, error.message);
    }
    ARRAY_EACH (function, &listing.functions) {
        store(run, kept_files, code, function);
        ARRAY_FREE(&function->instructions);
    }
    ARRAY_FREE(&listing.functions);
    text_free(&listing.bytes);
    arena_release(&listing.arena);
}

void listing_add(struct run *run, const char *spool_folder) {
    ARRAY(uint64_t) codes = {0};
    struct rows *rows =
        run_query(run, "SELECT DISTINCT code FROM instructions WHERE code AND text IS NULL", "");
    while (rows_next(rows))
        if (!ARRAY_PUSH(&codes, row_count(rows, 0))) run_mark_out_of_memory(run);
    struct map kept_files = {0};
    ARRAY_EACH (code, &codes) {
        char path[PATH_MAX];
        spool_code_path(path, spool_folder, *code);
        if (file_exists(path)) add_code(run, &kept_files, *code, path);
    }
    map_free(&kept_files);
    ARRAY_FREE(&codes);
}
