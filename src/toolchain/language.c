// The search for HIP's headers reads directives and runs no preprocessor: it must be instant, and
// work on a GPU host that has no clang. It looks into a conditional section only when that is
// plainly taken, so a portable source with HIP in one branch stays what its name says.
#include "toolchain/language.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"

enum { SOURCE_SIZE_LIMIT = 64 << 20 };

static const struct spelling {
    const char *text;
    enum language language;
} endings[] = {{".cu", LANGUAGE_CUDA}, {".hip", LANGUAGE_HIP},    {".cpp", LANGUAGE_CXX},
               {".cc", LANGUAGE_CXX},  {".cxx", LANGUAGE_CXX},    {".C", LANGUAGE_CXX},
               {".c", LANGUAGE_C},     {".s", LANGUAGE_ASSEMBLY}, {".S", LANGUAGE_ASSEMBLY}},
  names[] = {{"none", LANGUAGE_NONE}, {"assembler-with-cpp", LANGUAGE_ASSEMBLY},
             {"c", LANGUAGE_C},       {"c++", LANGUAGE_CXX},
             {"cuda", LANGUAGE_CUDA}, {"hip", LANGUAGE_HIP},
             {"cu", LANGUAGE_CUDA},   {"assembler", LANGUAGE_ASSEMBLY}};

enum language language_from_ending(const char *path) {
    for (size_t at = 0; at < COUNT_OF(endings); at++)
        if (ends_with(path, endings[at].text)) return endings[at].language;
    return LANGUAGE_NONE;
}

bool language_from_name(const char *name, enum language *language) {
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        if (strcmp(name, names[at].text) != 0) continue;
        *language = names[at].language;
        return true;
    }
    return false;
}

const char *language_name(enum language language) {
    const struct spelling *name = names;
    while (name->language != language) name++;
    return name->text;
}

struct search {
    struct arena *arena;
    const struct words *flags;
    struct words files; // found so far, by real path; each is read once
};

static const char *skip_blanks(const char *at) {
    return at + strspn(at, " \t");
}

static size_t name_length(const char *at) {
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_') length++;
    return length;
}

// Moves past `word` and the blanks after it, if that word is next.
static bool take(const char **at, const char *word) {
    if (name_length(*at) != strlen(word) || !starts_with(*at, word)) return false;
    *at = skip_blanks(*at + strlen(word));
    return true;
}

static void blank_out_comments(char *text) {
    for (char *at = text; (at += strcspn(at, "/\""))[0];) {
        if (at[0] == '"') {
            at += 1 + strcspn(at + 1, "\"\n");
            at += *at == '"';
        } else if (at[1] == '/' || at[1] == '*') {
            const char *close = at[1] == '*' ? strstr(at + 2, "*/") : NULL;
            size_t length = close ? (size_t)(close + 2 - at) : strcspn(at, "\n");
            memset(at, ' ', length);
            at += length;
        } else {
            at++;
        }
    }
}

static bool is_defined(const struct search *search, const char *name) {
    size_t length = name_length(name);
    ARRAY_EACH (flag, search->flags)
        if (starts_with(*flag, "-D") && name_length(*flag + 2) == length &&
            strncmp(*flag + 2, name, length) == 0)
            return true;
    return false;
}

// Whether the condition of an #if or #elif is `NAME` or `defined(NAME)`, for a NAME from -D.
static bool plainly_holds(const struct search *search, const char *condition) {
    take(&condition, "defined");
    return is_defined(search, condition + strspn(condition, "( \t"));
}

// Whether `#ifndef NAME` is followed by `#define NAME`.
static bool is_include_guard(const char *name) {
    const char *next = strchr(name, '#');
    if (!next) return false;
    next = skip_blanks(next + 1);
    return take(&next, "define") && strncmp(next, name, name_length(name)) == 0;
}

static bool add_file(struct search *search, const char *folder, const char *name) {
    const char *path = path_join(search->arena, folder, name);
    char real[PATH_MAX];
    if (!path || !realpath(path, real)) return false;
    if (!words_contain(&search->files, real))
        words_add(&search->files, arena_string(search->arena, real));
    return true;
}

static void follow_include(struct search *search, const char *includer, const char *quoted) {
    const char *name = arena_copy(search->arena, quoted + 1, strcspn(quoted + 1, "\">\n"));
    if (!name) return;
    if (*quoted == '"' && add_file(search, path_folder(search->arena, includer), name)) return;
    ARRAY_EACH (flag, search->flags)
        if (starts_with(*flag, "-I") && add_file(search, *flag + 2, name)) return;
}

static bool scan(struct search *search, const char *path, const char *text) {
    int doubtful = 0; // how deep we are in sections that may not be taken
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *at = skip_blanks(line);
        if (*at != '#') continue;
        at = skip_blanks(at + 1);
        if (take(&at, "ifndef")) {
            doubtful += doubtful || !is_include_guard(at);
        } else if (take(&at, "ifdef") || take(&at, "if")) {
            doubtful += doubtful || !plainly_holds(search, at);
        } else if (take(&at, "elif") || take(&at, "else")) {
            if (doubtful <= 1) doubtful = !plainly_holds(search, at);
        } else if (take(&at, "endif")) {
            doubtful -= doubtful > 0;
        } else if (!doubtful && take(&at, "include") && (*at == '<' || *at == '"')) {
            if (starts_with(at + 1, "hip/") || starts_with(at + 1, "hipcub/")) return true;
            follow_include(search, path, at);
        }
    }
    return false;
}

bool language_includes_hip(struct arena *arena, const char *path, const struct words *flags) {
    struct search search = {arena, flags, {.arena = arena}};
    add_file(&search, NULL, path);
    bool found = false;
    for (size_t next = 0; next < search.files.count && !found; next++) {
        struct text source = {0};
        struct error unreadable; // the compiler will say so
        const char *file = search.files.items[next];
        if (file_read(file, SOURCE_SIZE_LIMIT, &source, &unreadable) && source.bytes) {
            blank_out_comments(source.bytes);
            found = scan(&search, file, past_byte_order_mark(source.bytes));
        }
        text_free(&source);
    }
    return found;
}
