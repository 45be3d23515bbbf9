#include "toolchain/depfile.h"

#include <string.h>

#include "base/file.h"

enum { DEPFILE_SIZE_LIMIT = 64 << 20 };

static void end_name(struct text *name, struct words *files) {
    files->failed |= name->failed;
    if (name->length && !words_contain(files, name->bytes))
        words_add(files, arena_string(files->arena, name->bytes));
    text_clear(name);
}

void depfile_parse(const char *rules, struct words *files) {
    const char *at = rules;
    while (*at && !(at[0] == ':' && strchr(" \t\n", at[1]))) at++;
    struct text name = {0};
    for (at += *at == ':'; *at && *at != '\n'; at++) {
        if (at[0] == '\\' && at[1] == '\n') {
            end_name(&name, files);
            at++;
        } else if (*at == ' ' || *at == '\t') {
            end_name(&name, files);
        } else {
            bool escaped =
                (at[0] == '\\' && (at[1] == ' ' || at[1] == '#')) || starts_with(at, "$$");
            text_add_bytes(&name, at += escaped, 1);
        }
    }
    end_name(&name, files);
    text_free(&name);
}

bool depfile_read(const char *path, struct words *files, struct error *error) {
    struct text rules = {0};
    bool read = file_read(path, DEPFILE_SIZE_LIMIT, &rules, error);
    if (read) depfile_parse(text_string(&rules), files);
    text_free(&rules);
    return read;
}
