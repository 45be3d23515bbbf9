// `kernhone train vocabulary`: TransE over the triplets of the given files.
#include <stdlib.h>

#include "cli/ir_batch.h"
#include "cli/output.h"
#include "learn/embed/vocabulary.h"

static const struct option options[] = {
    {.name = "--output", .value = "FILE", .help = "write the vocabulary here, not to stdout"},
    {.name = "--dimension", .value = "N", .help = "learned values in a vector (default: 300)"},
    {.name = "--own-axes",
     .help = "add 144 values, one for each entity, so that sums keep their counts"},
    {.name = "--machine", .help = "learn the words of machine instructions, for `embed --machine`"},
    {.name = "--epochs", .value = "N", .help = "passes over the distinct triplets (default: 200)"},
    {.name = "--margin", .value = "NUMBER", .help = "of the loss (default: 0.1)"},
    {.name = "--learning-rate", .value = "NUMBER", .help = "at the start (default: 0.01)"},
    {.name = "--seed", .value = "N", .help = "the same seed gives the same file (default: 1)"},
    {0},
};

struct training {
    struct ir_batch batch;
    struct corpus *corpus;
    struct text machine_corpus;
    bool own_axes, is_machine;
};

static bool read_settings(struct transe_settings *settings, const struct arguments *arguments,
                          struct error *error) {
    uint64_t dimension = 300;
    *settings =
        (struct transe_settings){.epochs = 200, .margin = 0.1, .learning_rate = 0.01, .seed = 1};
    bool valid =
        arguments_count(arguments, "--dimension", 1, LARGEST_DIMENSION - ENTITY_COUNT, &dimension,
                        error) &&
        arguments_count(arguments, "--epochs", 1, 1000000, &settings->epochs, error) &&
        arguments_real(arguments, "--margin", 0.001, 100, &settings->margin, error) &&
        arguments_real(arguments, "--learning-rate", 1e-6, 1, &settings->learning_rate, error) &&
        arguments_count(arguments, "--seed", 0, UINT64_MAX, &settings->seed, error);
    settings->dimension = dimension;
    return valid;
}

static bool list_triplets(void *context, const char *path, const struct text *ir, FILE *result,
                          struct error *error) {
    const struct embed_library *library = ((struct training *)context)->batch.library;
    struct corpus *corpus = calloc(1, sizeof *corpus);
    struct triplet *triplets = NULL;
    size_t count;
    if (corpus ? library->add_to_corpus(corpus, path, ir, error) : FAIL_NO_MEMORY(error))
        triplets = library->list_corpus(corpus, &count, error);
    free(corpus);
    if (!triplets) return false;
    fwrite(triplets, sizeof *triplets, count, result);
    free(triplets);
    return true;
}

static bool add_triplets(void *context, const void *result, size_t size, struct error *error) {
    (void)error;
    struct corpus *corpus = ((struct training *)context)->corpus;
    const struct triplet *triplets = result;
    for (size_t at = 0; at < size / sizeof *triplets; at++)
        corpus->counts[triplets[at].head][triplets[at].relation][triplets[at].tail] +=
            triplets[at].count;
    return true;
}

static bool list_machine_triplets(void *context, const char *path, const struct text *ir,
                                  FILE *result, struct error *error) {
    struct text lines = {0};
    bool listed =
        ((struct training *)context)->batch.library->list_machine_corpus(path, ir, &lines, error);
    if (listed) fputs(text_string(&lines), result);
    text_free(&lines);
    return listed;
}

static bool add_machine_triplets(void *context, const void *result, size_t size,
                                 struct error *error) {
    struct text *corpus = &((struct training *)context)->machine_corpus;
    text_add_bytes(corpus, result, size);
    return !corpus->failed || FAIL_NO_MEMORY(error);
}

static bool train(const struct training *training, const struct transe_settings *settings,
                  struct output *output, struct error *error) {
    struct text file = {0}, summary = {0};
    progress("training");
    const struct embed_library *library = training->batch.library;
    bool trained =
        (training->is_machine
             ? library->train_machine(&training->machine_corpus, settings, &file, &summary, error)
             : library->train(training->corpus, settings, training->own_axes, &file, &summary,
                              error)) &&
        output_begin(output, error);
    if (trained) {
        fputs(text_string(&file), output->file);
        trained = output_end(output, error);
    }
    if (trained && output->path) fputs(text_string(&summary), stdout);
    text_free(&file);
    text_free(&summary);
    return trained;
}

static int run(struct arguments *arguments, struct error *error) {
    struct training training = {
        .batch = {.context = &training, .work = list_triplets, .take = add_triplets},
        .corpus = ARENA_NEW(&arguments->arena, struct corpus, 1),
        .own_axes = arguments_value(arguments, "--own-axes"),
        .is_machine = arguments_value(arguments, "--machine"),
    };
    if (training.is_machine) {
        training.batch.work = list_machine_triplets;
        training.batch.take = add_machine_triplets;
    }
    struct transe_settings settings;
    struct output output;
    if (!(training.corpus || FAIL_NO_MEMORY(error)) ||
        (training.is_machine && training.own_axes &&
         !FAIL_USAGE(error, "--own-axes is for IR, not for --machine")) ||
        !read_settings(&settings, arguments, error) ||
        !output_prepare(&output, arguments, (const char *const[]){"text", NULL}, error) ||
        !ir_batch_prepare(&training.batch, arguments, error) ||
        !ir_batch_run(&training.batch, arguments, error))
        return STATUS_ERROR;
    if (training.batch.failure_count) {
        error_set(error, "nothing was trained, since %zu of the %zu files failed",
                  training.batch.failure_count, arguments->word_count);
        return STATUS_ERROR;
    }
    bool trained = train(&training, &settings, &output, error);
    text_free(&training.machine_corpus);
    return trained ? 0 : STATUS_ERROR;
}

const struct command command_train_vocabulary = {
    .name = "train vocabulary",
    .summary = "Learn the vectors that embed builds on, from IR, bitcode or sources",
    .usage = "[options] FILE ...",
    .operands = OPERANDS_WORDS,
    .options = {options, ir_batch_options},
    .run = run,
};
