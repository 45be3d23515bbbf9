// `kernhone train POLICY` and `train evaluate`: the command line is checked here, and the work is
// done in Python.
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/document.h"
#include "base/file.h"
#include "base/install.h"
#include "cli/output.h"
#include "cli/policy_flags.h"
#include "cli/python.h"
#include "learn/phases/actions.h"

#define CORPUS "compile_commands.json|FOLDER|FILE ..."

static const struct option shared_options[] = {
    {.name = "--seed", .value = "N", .help = "the same seed gives the same result (default: 1)"},
    {.name = "--jobs", .value = "N", .help = "compilers at once (default: one for each core)"},
    {0},
};

static const struct option training_options[] = {
    {.name = "--output", .value = "MODEL.onnx", .help = "its checkpoint is kept beside it"},
    {.name = "--steps", .value = "N", .help = "decisions to learn from, in all (default: 30000)"},
    {.name = "--resume", .help = "go on from the checkpoint"},
    {.name = "--checkpoint-steps", .value = "N", .help = "report and save that often (1000)"},
    {.name = "--ray", .value = "ADDRESS", .help = "run the compilers on this Ray cluster"},
    {0},
};

static const struct option phases_options[] = {
    {.name = "--goal", .value = "GOAL", .help = "size, balanced or speed (default: all three)"},
    {0},
};

static const struct option evaluate_options[] = {
    {.name = "--policy", .value = "NAME", .help = "phases (the default), loops or regalloc"},
    {.name = "--model", .value = "RUNNER", .help = "the model to judge (default: the shipped one)"},
    {.name = "--goal", .value = "GOAL", .help = "size (the default), balanced or speed"},
    {.name = "--budget", .value = "N", .help = "candidates for each file (default: 15)"},
    {.name = "--format", .value = "NAME", .help = "text or json"},
    {0},
};

static const struct {
    const char *option, *key;
    uint64_t least, most;
} counts[] = {
    {"--seed", "seed", 0, UINT32_MAX},
    {"--jobs", "jobs", 1, 1024},
    {"--steps", "steps", 1, 1000000000},
    {"--checkpoint-steps", "checkpoint_steps", 1, 1000000000},
    {"--budget", "budget", 1, LARGEST_BUDGET},
};

static const char *const texts[] = {"--output", "--ray",    "--goal",
                                    "--model",  "--format", "--policy"};

static bool read_settings(struct arguments *arguments, json_t *settings, struct error *error) {
    static const char *const goals[] = {GOAL_NAMES, NULL}, *const formats[] = {"text", "json",
                                                                               NULL};
    static const char *const policies[] = {POLICY_NAMES, NULL};
    int choice, policy = 0;
    if (!arguments->word_count) return FAIL_USAGE(error, "name a corpus: " CORPUS);
    if (!arguments_choice(arguments, "--goal", goals, &choice, error) ||
        !arguments_choice(arguments, "--format", formats, &choice, error) ||
        !arguments_choice(arguments, "--policy", policies, &policy, error))
        return false;
    if (policy && arguments_value(arguments, "--goal"))
        return FAIL_USAGE(error, "--goal is for phases: the goal of %s is speed", policies[policy]);
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        document_put_count(settings, "jobs", (uint64_t)CPU_COUNT(&cores));
    for (size_t at = 0; at < COUNT_OF(counts); at++) {
        uint64_t count = UINT64_MAX;
        if (!arguments_count(arguments, counts[at].option, counts[at].least, counts[at].most,
                             &count, error))
            return false;
        if (count != UINT64_MAX) document_put_count(settings, counts[at].key, count);
    }
    for (size_t at = 0; at < COUNT_OF(texts); at++) {
        const char *value = arguments_value(arguments, texts[at]);
        if (value) document_put_text(settings, texts[at] + strlen("--"), value);
    }
    if (arguments_value(arguments, "--resume")) document_put(settings, "resume", json_true());
    return true;
}

// Returns only on failure.
static int hand_over(struct arguments *arguments, struct error *error) {
    struct words words = {.arena = &arguments->arena};
    json_t *settings = json_object();
    if (read_settings(arguments, settings, error)) {
        char *text = json_dumps(settings, JSON_ENSURE_ASCII);
        WORDS_ADD(&words, strchr(arguments->command->name, ' ') + 1, text);
        words_add_list(&words, arguments->words);
        if (words.failed || document_failed())
            error_set(error, "out of memory");
        else
            python_run(words.arena, "kernhone.train", words.items, error);
        free(text);
    }
    json_decref(settings);
    return STATUS_ERROR;
}

static int train(struct arguments *arguments, struct error *error) {
    const char *output = arguments_value(arguments, "--output");
    if (!output || !ends_with(output, ".onnx")) {
        error_set_kind(error, ERROR_USAGE, "name the model to write, with --output MODEL.onnx");
        return STATUS_ERROR;
    }
    if (!output_check_target(arguments, "--output", error)) return STATUS_ERROR;
    // The set-up keeps training's packages apart, since PyTorch pins NVIDIA's to other versions.
    const char *python =
        install_library_path(&arguments->arena, "../../../.venv/train/bin/python", error);
    if (python && file_exists(python)) setenv("KERNHONE_PYTHON", python, 0);
    return hand_over(arguments, error);
}

const struct command command_train_phases = {
    .name = "train phases",
    .summary = "Train the policy that orders passes, by reinforcement learning",
    .usage = "--output MODEL.onnx [options] " CORPUS,
    .operands = OPERANDS_WORDS,
    .options = {training_options, phases_options, shared_options},
    .run = train,
};

const struct command command_train_loops = {
    .name = "train loops",
    .summary = "Train the policy that distributes loops, by reinforcement learning",
    .usage = "--output MODEL.onnx [options] " CORPUS,
    .operands = OPERANDS_WORDS,
    .options = {training_options, shared_options},
    .run = train,
};

const struct command command_train_regalloc = {
    .name = "train regalloc",
    .summary = "Train the policy that allocates registers, by reinforcement learning",
    .usage = "--output MODEL.onnx [options] " CORPUS,
    .operands = OPERANDS_WORDS,
    .options = {training_options, shared_options},
    .run = train,
};

const struct command command_train_evaluate = {
    .name = "train evaluate",
    .summary = "Compare a model's choices with the plain compiler's, and with random ones",
    .usage = "[options] " CORPUS,
    .operands = OPERANDS_WORDS,
    .options = {evaluate_options, shared_options},
    .run = hand_over,
};
