// `kernhone embed`: vectors for IR, bitcode and sources.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/embed_formats.h"
#include "cli/ir_batch.h"
#include "cli/output.h"

// In the order of their enumerations.
static const char *const modes[] = {"flow", "symbolic", NULL};
static const char *const dialects[] = {"default", "ir2vec", NULL};
static const char *const levels[] = {"program", "function", "block", "instruction", NULL};

static const struct option options[] = {
    {.name = "--mode", .value = "NAME", .help = "flow (default) or symbolic"},
    {.name = "--level",
     .value = "NAME",
     .help = "a vector for each program (default), function, block or instruction"},
    {.name = "--function",
     .value = "NAME",
     .help = "only the functions of this name; the level is then function by default"},
    {.name = "--machine",
     .help = "embed the machine instructions, as the register allocator gets them"},
    {.name = "--dialect", .value = "NAME", .help = "default, or ir2vec for IR2Vec's own rules"},
    {.name = "--vocabulary",
     .value = "FILE",
     .help = "from `kernhone train vocabulary` or from IR2Vec (default: the shipped one)"},
    {.name = "--opcode-weight", .value = "NUMBER", .help = "default: 1"},
    {.name = "--type-weight", .value = "NUMBER", .help = "default: 0.5"},
    {.name = "--argument-weight", .value = "NUMBER", .help = "default: 0.2"},
    {.name = "--format", .value = "NAME", .help = "text (default), json, csv or npy"},
    OUTPUT_OPTION,
    {0},
};

struct embedding {
    struct ir_batch batch;
    struct kernhone_vocabulary *vocabulary;
    struct kernhone_embed_options options;
    struct kernhone_embed_weights weights;
    const struct vector_format *format;
    bool has_many_files, is_machine;
    struct vector_table table;
    json_t *document;
    int rows; // a nameless file, so that an interrupted run leaves nothing behind
};

static bool read_options(struct embedding *embedding, const struct arguments *arguments,
                         struct error *error) {
    const char *function = arguments_value(arguments, "--function");
    int mode = 0, dialect = 0, level = function ? KERNHONE_LEVEL_FUNCTION : KERNHONE_LEVEL_PROGRAM;
    struct kernhone_embed_weights *weights = &embedding->weights;
    *weights = (struct kernhone_embed_weights)KERNHONE_EMBED_DEFAULT_WEIGHTS;
    const double most = KERNHONE_EMBED_LARGEST_WEIGHT;
    embedding->is_machine = arguments_value(arguments, "--machine");
    if (embedding->is_machine) mode = KERNHONE_MODE_SYMBOLIC;
    if (function && !*function) return FAIL_USAGE(error, "--function needs a name");
    if (!arguments_choice(arguments, "--mode", modes, &mode, error) ||
        !arguments_choice(arguments, "--dialect", dialects, &dialect, error) ||
        !arguments_choice(arguments, "--level", levels, &level, error) ||
        !arguments_real(arguments, "--opcode-weight", -most, most, &weights->opcode, error) ||
        !arguments_real(arguments, "--type-weight", -most, most, &weights->type, error) ||
        !arguments_real(arguments, "--argument-weight", -most, most, &weights->argument, error))
        return false;
    if (embedding->is_machine &&
        (mode != KERNHONE_MODE_SYMBOLIC || dialect != KERNHONE_DIALECT_DEFAULT))
        return FAIL_USAGE(error, "--machine has only the symbolic mode and the default dialect");
    embedding->options = (struct kernhone_embed_options){
        .size = sizeof embedding->options,
        .function = function,
        .weights = weights,
        .mode = mode,
        .dialect = dialect,
        .level = level,
    };
    return true;
}

static bool check_output(const struct output *output, const char *vocabulary, struct error *error) {
    if (output_is(output, "npy") && !output->path && isatty(STDOUT_FILENO))
        return FAIL_USAGE(error, "npy is not for a terminal. Add --output FILE.npy");
    struct stat target, input;
    if (output->path && vocabulary && stat(output->path, &target) == 0 &&
        stat(vocabulary, &input) == 0 && S_ISREG(input.st_mode) && target.st_dev == input.st_dev &&
        target.st_ino == input.st_ino)
        return FAIL_USAGE(error, "--output would overwrite %s, which is an input", vocabulary);
    return true;
}

static bool open_vocabulary(struct embedding *embedding, const char *path, struct error *error) {
    struct kernhone_error reason;
    const struct embed_library *library = embedding->batch.library;
    embedding->vocabulary = embedding->is_machine ? library->open_machine_vocabulary(path, &reason)
                                                  : library->open_vocabulary(path, &reason);
    if (!embedding->vocabulary) return FAIL(error, "%s", reason.message);
    embedding->table.dimension = library->dimension(embedding->vocabulary);
    return true;
}

static void start_document(struct embedding *embedding) {
    json_t *document = embedding->document = document_new("embed");
    document_put_text(document, "mode", modes[embedding->options.mode]);
    document_put_text(document, "dialect", dialects[embedding->options.dialect]);
    document_put_text(document, "level", levels[embedding->options.level]);
    if (embedding->is_machine) document_put(document, "machine", json_true());
    document_put_count(document, "dimension", embedding->table.dimension);
    json_t *weights = document_put(document, "weights", json_object());
    document_put_real(weights, "opcode", embedding->weights.opcode);
    document_put_real(weights, "type", embedding->weights.type);
    document_put_real(weights, "argument", embedding->weights.argument);
    document_put(document, "failed", json_array());
    embedding->table.document = document;
}

static bool open_rows(struct embedding *embedding, struct error *error) {
    embedding->rows = open(folder_for_temporaries(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (embedding->rows < 0) embedding->rows = memfd_create("rows", MFD_CLOEXEC);
    return embedding->rows >= 0 || FAIL_ERRNO(error, "cannot make a temporary file");
}

static bool embed_file(void *context, const char *path, const struct text *ir, FILE *result,
                       struct error *error) {
    const struct embedding *embedding = context;
    const struct embed_library *library = embedding->batch.library;
    // Among many files, it is enough that one has the function.
    struct kernhone_error reason;
    struct kernhone_vectors *vectors = (embedding->is_machine ? library->embed_machine
                                                              : library->embed)(
        embedding->vocabulary, path, ir, &embedding->options, embedding->has_many_files, &reason);
    if (!vectors) return FAIL(error, "%s", reason.message);
    for (size_t at = 0; at < library->count(vectors); at++) {
        const char *symbol = library->symbol(vectors, at);
        struct vector_row row = {
            .file = path,
            .name = symbol ? library->name(vectors, at) : path,
            .symbol = symbol,
            .values = library->values(vectors) + at * embedding->table.dimension,
            .dimension = embedding->table.dimension,
            .among_files = embedding->has_many_files,
        };
        embedding->format->write_row(result, &row);
    }
    library->free_vectors(vectors);
    return !document_failed() || FAIL_NO_MEMORY(error);
}

static bool keep_rows(void *context, const void *rows, size_t size, struct error *error) {
    struct embedding *embedding = context;
    size_t skipped = embedding->table.bytes ? 0 : embedding->format->separator_length;
    embedding->table.bytes += size;
    return file_write_all(embedding->rows, (const char *)rows + skipped, size - skipped) ||
           FAIL_ERRNO(error, "cannot keep the vectors in a temporary file (see TMPDIR)");
}

static void note_failure(void *context, const char *path, const char *reason) {
    struct embedding *embedding = context;
    json_t *failure =
        document_append(json_object_get(embedding->document, "failed"), json_object());
    document_put_text(failure, "file", path);
    document_put_text(failure, "reason", reason);
}

static bool write_table(const struct embedding *embedding, struct output *output,
                        struct error *error) {
    if (!output_begin(output, error)) return false;
    if (embedding->format->write_head)
        embedding->format->write_head(output->file, &embedding->table);
    char buffer[1 << 16];
    ssize_t length;
    for (off_t at = 0; (length = pread(embedding->rows, buffer, sizeof buffer, at)) > 0;
         at += length)
        fwrite(buffer, 1, (size_t)length, output->file);
    if (length < 0) {
        error_set_errno(error, "cannot read the vectors back from a temporary file");
        output_abandon(output);
        return false;
    }
    fputs(embedding->format->tail, output->file);
    return output_end(output, error);
}

static int report(const struct embedding *embedding, size_t file_count, struct output *output,
                  struct error *error) {
    size_t failures = embedding->batch.failure_count;
    // With nothing to show, an existing file is worth more than an empty table.
    if (failures == file_count && (output->path || !output_is(output, "json")))
        return STATUS_FAILED;
    if (failures && output_is(output, "npy")) {
        error_set(error, "nothing was written, since npy has no names to show which rows are "
                         "missing. Leave out the files that failed, or use json or csv");
        return STATUS_ERROR;
    }
    if (embedding->options.function && !embedding->table.bytes && !failures) {
        error_set(error, "no function with a body is called %s, in any of the files",
                  embedding->options.function);
        return STATUS_ERROR;
    }
    if (!write_table(embedding, output, error)) return STATUS_ERROR;
    return failures ? STATUS_FAILED : 0;
}

static int run(struct arguments *arguments, struct error *error) {
    struct embedding embedding = {
        .batch = {.context = &embedding,
                  .work = embed_file,
                  .take = keep_rows,
                  .note_failure = note_failure},
        .has_many_files = arguments->word_count > 1,
        .rows = -1,
    };
    const char *vocabulary = arguments_value(arguments, "--vocabulary");
    struct output output;
    if (!read_options(&embedding, arguments, error) ||
        !output_prepare(&output, arguments, vector_format_names, error) ||
        !check_output(&output, vocabulary, error) ||
        !ir_batch_prepare(&embedding.batch, arguments, error) ||
        !open_vocabulary(&embedding, vocabulary, error))
        return STATUS_ERROR;
    embedding.format = vector_format_find(output.format);
    start_document(&embedding);

    int status = STATUS_ERROR;
    if (open_rows(&embedding, error) && ir_batch_run(&embedding.batch, arguments, error))
        status = report(&embedding, arguments->word_count, &output, error);
    if (embedding.rows >= 0) close(embedding.rows);
    json_decref(embedding.document);
    embedding.batch.library->free_vocabulary(embedding.vocabulary);
    return status;
}

const struct command command_embed = {
    .name = "embed",
    .summary = "Give vectors for IR, bitcode, or C, C++, CUDA or HIP source",
    .usage = "[options] FILE ...",
    .operands = OPERANDS_WORDS,
    .options = {options, ir_batch_options},
    .run = run,
};
