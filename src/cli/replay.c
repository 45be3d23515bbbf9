#include <string.h>

#include "cli/judging.h"
#include "cli/show.h"
#include "validate/initials.h"

static const struct option change_options[] = {
    {"--grid", "X[,Y[,Z]]", "launch the changed kernel with this many blocks", false},
    {"--block", "X[,Y[,Z]]", "and this many threads in each", false},
    {"--shared-bytes", "N", "and this much dynamic shared memory", false},
    {"--arch", "NAME", "build for this chip, such as sm_90a; by default the capture's", false},
    {"--compiler", "PATH", "by default nvcc or hipcc for a GPU, and clang for the emulator", false},
    {"--cflags", "FLAGS", "more flags for the compiler, after those that the capture keeps", true},
    {"-I", "FOLDER", "search this folder for headers", true},
    {"-D", "NAME[=VALUE]", "define a macro", true},
    {0},
};

// Leaves them alone if the option was not given.
static bool read_sizes(const struct arguments *arguments, const char *option, uint32_t sizes[3],
                       struct error *error) {
    const char *value = arguments_value(arguments, option), *next = value;
    for (int axis = 0; value && axis < 3; axis++) {
        char *end = (char *)next;
        unsigned long long size = axis && !*next ? 1 : strtoull(next, &end, 10);
        end += strspn(end, " ");
        if (!size || size > UINT32_MAX || (*end && (axis == 2 || !strchr(",x", *end) || !end[1])))
            return FAIL_USAGE(
                error, "%s needs up to three numbers above 0, such as 64,4, and was given '%s'",
                option, value);
        sizes[axis] = (uint32_t)size;
        next = end + (*end != 0);
    }
    return true;
}

static bool change_shape(const struct arguments *arguments, struct launch_shape *shape,
                         struct error *error) {
    uint64_t shared_bytes = shape->shared_bytes;
    bool read = read_sizes(arguments, "--grid", shape->grid, error) &&
                read_sizes(arguments, "--block", shape->block, error) &&
                arguments_count(arguments, "--shared-bytes", 0, INT32_MAX, &shared_bytes, error);
    shape->shared_bytes = (uint32_t)shared_bytes;
    return read;
}

// With no path, the code stays as it was.
static bool judge(struct judging *judging, size_t number, const char *path, struct error *error) {
    struct side candidate = {.peer = &judging->side};
    struct filter choice = {0};
    struct filter_words words = {.of[FILTER_KERNEL] = judging_kernel_name(judging, number)};
    bool made = filter_parse(&choice, &words, error);
    ARRAY_EACH (launch, &judging->side.capture.launches) {
        struct captured_launch changed = *launch;
        made = made && change_shape(judging->arguments, &changed.shape, error) &&
               (ARRAY_PUSH(&candidate.capture.launches, changed) || FAIL_NO_MEMORY(error));
    }
    made = made && (!path ||
                    side_change_code(&candidate, judging->arguments, path, &judging->store, error));
    const struct filter *given = words.of[FILTER_KERNEL] ? &choice : NULL;
    made = made && (!path || candidate.verdict ||
                    initials_adopt(&judging->reference, &candidate.capture, given, error));
    if (made)
        judging_add_side(judging, path ?: "the captured kernel", &candidate, given);
    else
        side_close(&candidate);
    filter_free(&choice);
    return made;
}

static bool replay_capture(struct judging *judging, struct error *error) {
    struct arguments *arguments = judging->arguments;
    if (!arguments->word_count)
        return FAIL_USAGE(error, "give a capture: kernhone replay FILE.capture [CHANGED.cu]");
    const char *file = arguments->words[0], **changed = arguments->words + 1;
    size_t count = MOST(arguments->word_count - 1, 1);
    judging_name_reference(judging, file);
    if (!change_shape(arguments, &(struct launch_shape){0}, error) ||
        !judging_check_kernel_names(judging, count, error) ||
        !side_load(&judging->side, file, error))
        return false;
    if (judging->side.verdict) return FAIL(error, "%s", judging->side.trouble.message);
    if (!judging_study(judging, error) || !judging_check_names(judging, error) ||
        !judging_check_outputs(judging, error))
        return false;
    for (size_t at = 0; at < count; at++)
        if (!judge(judging, at, changed[at], error)) return false;
    return true;
}

static int replay(struct arguments *arguments, struct error *error) {
    struct judging judging;
    return judging_end(&judging,
                       judging_begin(&judging, arguments, error) && replay_capture(&judging, error),
                       error);
}

const struct command command_replay = {
    .name = "replay",
    .summary = "Run a captured launch again, as it was or with a changed kernel, and compare",
    .usage = "FILE.capture [CHANGED.cu|.hip|.cubin|.ptx|.hsaco ...] [options]",
    .operands = OPERANDS_WORDS,
    .options = {change_options, selection_options, judging_options},
    .run = replay,
};
