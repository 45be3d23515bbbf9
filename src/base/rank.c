#include "base/rank.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"

enum { LARGEST_ENVIRONMENT = 8 << 20, MOST_DIGITS = 9 };

// The innermost first: srun may start either of the others.
static const struct {
    const char *number, *count;
} launchers[] = {
    {"RANK", "WORLD_SIZE"},                           // torchrun
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, // Open MPI
    {"PMI_RANK", "PMI_SIZE"},                         // MPICH and Intel MPI
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},         // srun, but not the script of sbatch
};

// `environment` is its strings one after another, or NULL for this process's.
static bool read_number(const struct text *environment, const char *name, uint32_t *number) {
    const char *value = environment ? NULL : getenv(name);
    size_t length = strlen(name);
    for (size_t at = 0; !value && environment && at < environment->length;) {
        const char *entry = environment->bytes + at;
        if (starts_with(entry, name) && entry[length] == '=') value = entry + length + 1;
        at += strlen(entry) + 1;
    }
    size_t digits = value ? strspn(value, "0123456789") : 0;
    if (!digits || digits > MOST_DIGITS || value[digits]) return false;
    *number = (uint32_t)strtoul(value, NULL, 10);
    return true;
}

static struct rank rank_in(const struct text *environment) {
    for (size_t at = 0; at < COUNT_OF(launchers); at++) {
        struct rank rank;
        if (read_number(environment, launchers[at].number, &rank.number) &&
            read_number(environment, launchers[at].count, &rank.count) &&
            rank.number < rank.count && rank.count > 1)
            return rank;
    }
    return (struct rank){0};
}

struct rank rank_own(void) {
    return rank_in(NULL);
}

bool rank_of_process(uint32_t process_id, struct rank *rank) {
    char path[40];
    snprintf(path, sizeof path, "/proc/%u/environ", process_id);
    struct text environment = {0};
    struct error ignored;
    bool is_seen =
        file_read(path, LARGEST_ENVIRONMENT, &environment, &ignored) && environment.length;
    if (is_seen) *rank = rank_in(&environment);
    text_free(&environment);
    return is_seen;
}
