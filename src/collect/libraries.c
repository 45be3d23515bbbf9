#include "collect/libraries.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"

// reached[n] says whether the glob so far matches the path's first n bytes, so no glob is slow.
static bool glob_matches(const char *glob, const char *end, const char *path) {
    if (!memchr(glob, '/', (size_t)(end - glob))) path = path_name(path);
    size_t length = strnlen(path, PATH_MAX);
    bool reached[PATH_MAX + 1] = {true};
    for (; glob < end; glob++) {
        if (*glob == '*') {
            bool crosses = glob[1] == '*';
            glob += crosses;
            for (size_t at = 0; at < length; at++)
                reached[at + 1] |= reached[at] && (crosses || path[at] != '/');
            continue;
        }
        for (size_t at = length; at--;)
            reached[at + 1] = reached[at] && (*glob == '?' ? path[at] != '/' : *glob == path[at]);
        reached[0] = false;
    }
    return reached[length];
}

bool libraries_want(const char *rules, const char *path) {
    char real[PATH_MAX];
    const char *target = realpath(path, real) ? real : path;
    bool has_list = false, is_listed = false;
    for (const char *end; *rules; rules = end + (*end == '\n')) {
        end = rules + 1 + strcspn(rules + 1, "\n");
        bool matches = glob_matches(rules + 1, end, path) || glob_matches(rules + 1, end, target);
        if (*rules == '-' && matches) return false;
        has_list |= *rules == '+';
        is_listed |= matches;
    }
    return is_listed || !has_list;
}

static const char *file_holding(const void *address) {
    Dl_info place;
    struct link_map *object;
    if (!address || !dladdr1(address, &place, (void **)&object, RTLD_DL_LINKMAP)) return NULL;
    return *object->l_name ? object->l_name : "/proc/self/exe";
}

static bool is_runtime(const char *file) {
    static const char *const names[] = {"libkernhone", "libcuda.",    "libcudart.",
                                        "libcupti.",   "libamdhip64", "libsanitizer-public"};
    for (size_t at = 0; at < COUNT_OF(names); at++)
        if (starts_with(path_name(file), names[at])) return true;
    return false;
}

bool libraries_want_image(const char *rules, const void *image) {
    if (!rules) return true;
    const char *file = file_holding(image);
    void *frames[64];
    for (int at = 0, count = file ? 0 : backtrace(frames, COUNT_OF(frames)); at < count && !file;
         at++)
        if ((file = file_holding(frames[at])) && is_runtime(file)) file = NULL;
    return libraries_want(rules, file ? file : "/proc/self/exe");
}
