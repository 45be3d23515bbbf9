#include "cli/rank_files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/rank.h"
#include "base/text.h"

#define DIGITS "0123456789"

static bool holds_number(const char *path, uint32_t number) {
    while (*(path += strcspn(path, DIGITS))) {
        if (strtoull(path, NULL, 10) == number) return true;
        path += strspn(path, DIGITS);
    }
    return false;
}

static bool is_shared(const char *path, uint32_t rank) {
    struct stat file;
    return *path && strcmp(path, "-") != 0 && !starts_with(path, "/dev/") &&
           !holds_number(path_name(path), rank) &&
           (stat(path, &file) != 0 || S_ISREG(file.st_mode));
}

bool rank_files_rename(struct arguments *arguments, struct error *error) {
    struct rank rank = rank_own();
    for (struct given_option *given = arguments->given; rank.count && given->name; given++) {
        const char *path = given->value;
        if ((strcmp(given->name, "--save") != 0 && strcmp(given->name, "--output") != 0) ||
            !is_shared(path, rank.number))
            continue;
        const char *ending = strrchr(path_name(path), '.');
        if (!ending || ending == path_name(path)) ending = path + strlen(path);
        given->value = arena_format(&arguments->arena, "%.*s.rank%u%s", (int)(ending - path), path,
                                    rank.number, ending);
        if (!given->value) return FAIL_NO_MEMORY(error);
        if (!rank.number) complain("each rank writes a file of its own, such as %s", given->value);
    }
    return true;
}
