#include "analysis/source.h"

#include <ctype.h>
#include <string.h>

#include "analysis/findings.h"
#include "analysis/overview.h"
#include "base/text.h"
#include "run/sources.h"

enum { LONGEST_DECLARATION = 40 }; // lines

static bool is_word_at(const char *line, const char *place, size_t length) {
    return (place == line || !(isalnum((unsigned char)place[-1]) || place[-1] == '_')) &&
           place[length + strspn(place + length, " ")] == '(';
}

// A plain C or Triton name says nothing of the parameters, so they are read from the declaration,
// which is at or shortly before the kernel's first line.
static bool add_declaration(struct text *signature, struct sources *sources, const char *name,
                            const char *file, uint64_t first_line) {
    const char *next = NULL;
    uint64_t number = first_line + 2;
    for (int tries = 0; !next && tries < LONGEST_DECLARATION && --number; tries++) {
        const char *line = sources_line(sources, file, number);
        next = line ? strstr(line, name) : NULL;
        if (next && !is_word_at(line, next, strlen(name))) next = NULL;
    }
    for (int depth = 0, lines = 0; next && lines < LONGEST_DECLARATION; lines++) {
        for (next += strspn(next, " \t"); *next && *next != '#' && !starts_with(next, "//");
             next++) {
            text_add_bytes(signature, next, 1);
            if (*next == '(') depth++;
            if (*next == ')' && !--depth) return true;
        }
        if (!ends_with(text_string(signature), " ") && !ends_with(text_string(signature), "("))
            text_add(signature, " ");
        next = sources_line(sources, file, ++number);
    }
    return false;
}

static void put_signature(json_t *item, struct sources *sources, const struct run_kernel *kernel,
                          const json_t *first) {
    struct text signature = {0};
    const char *file = document_get_text(first, "file");
    bool declared =
        file && !strchr(kernel->name, '(') &&
        add_declaration(&signature, sources, kernel->name, file, document_get_count(first, "line"));
    document_put_text(item, "signature", declared ? text_string(&signature) : kernel->name);
    document_put_text(item, "language",
                      file && ends_with(file, ".py")       ? "triton"
                      : kernel->arch->vendor == VENDOR_AMD ? "hip"
                                                           : "cuda");
    text_free(&signature);
}

// One name may stand for several builds, as when Triton tunes a kernel.
static json_t *list_instructions(struct run *run, struct sources *sources, uint64_t kernel,
                                 json_t *files) {
    json_t *list = json_array();
    struct rows *row =
        run_query(run,
                  "SELECT code, offset, label, text, file, line FROM instructions"
                  " WHERE kernel = ? AND text IS NOT NULL ORDER BY code, function, offset, id",
                  "i", kernel);
    for (uint64_t build = 0, code = 0; rows_next(row); code = row_count(row, 0)) {
        build += json_array_size(list) && row_count(row, 0) != code;
        json_t *item = document_append(list, json_object());
        document_put_count(item, "build", build);
        document_put_count(item, "offset", row_count(row, 1));
        document_put_text(item, "label", row_text(row, 2));
        document_put_text(item, "text", row_text(row, 3));
        document_put_text(item, "file", row_text(row, 4));
        document_put_position(item, "line", row_count(row, 5));
        document_put_text(item, "source",
                          sources_line(sources, row_text(row, 4), row_count(row, 5)));
        json_t *file = json_object_get(item, "file");
        bool known = json_is_null(file);
        for (size_t at = 0; at < json_array_size(files); at++)
            known |= json_equal(json_array_get(files, at), file);
        if (!known) document_append(files, json_incref(file));
    }
    return list;
}

static bool is_spill(const char *text) {
    if (*text == '@') text += strcspn(text, " ") + (strchr(text, ' ') != NULL);
    return starts_with(text, "STL") || starts_with(text, "scratch_store");
}

static json_t *find_spills(const json_t *kernel) {
    json_t *findings = json_array();
    const json_t *first = NULL;
    uint64_t stores = 0;
    DOCUMENT_EACH (instruction, kernel, "instructions")
        if (is_spill(document_get_text(instruction, "text")) && !stores++) first = instruction;
    if (!stores) return findings;
    json_t *finding = document_append(
        findings, finding_format(
                      &(struct finding){
                          .kind = "local-memory",
                          .file = document_get_text(first, "file"),
                          .line = document_get_count(first, "line"),
                          .cost = json_integer((json_int_t)stores),
                          .unit = "instructions",
                          .advice = "these are spills, arrays with varying indices, or arguments "
                                    "of calls: `kernhone memory` says how often they run"},
                      "it stores to local memory: %s instruction%s, the first here",
                      GROUPED(stores), plural(stores)));
    document_put(finding, "source", json_incref(json_object_get(first, "source")));
    return findings;
}

json_t *analyse_source(const struct selection *selection) {
    struct sources sources = {.run = selection->run};
    json_t *document = overview_document(selection, "source");
    struct ranking ranking = {0};
    ARRAY_EACH (entry, &selection->entries) {
        json_t *item = entry_describe(selection, *entry), *files = json_array();
        json_t *instructions =
            list_instructions(selection->run, &sources, (*entry)->kernel->id, files);
        put_signature(item, &sources, (*entry)->kernel, json_array_get(instructions, 0));
        document_put(item, "files", files);
        document_put(item, "instructions", instructions);
        ranking_add(&ranking, selection, item, find_spills(item), 0);
    }
    ranking_finish(&ranking, selection, document);
    sources_free(&sources);
    return document;
}
