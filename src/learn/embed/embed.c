// From a module to its rows. Each function goes through the same steps on its own: read the body,
// write the dialect's equations, evaluate them. Only the vectors of functions then meet, where a
// caller takes in its callees.
#include "learn/embed/embed.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "base/file.h"
#include "learn/embed/lazy.h"
#include "learn/embed/names.h"
#include "learn/embed/reader.h"
#include "learn/embed/solve/evaluate.h"
#include "learn/embed/vectors.h"

#define FIRST_OPTIONS_SIZE (offsetof(struct kernhone_embed_options, level) + sizeof(int))

static const struct dialect {
    bool (*write_equations)(struct equations *, struct body *, const struct encoding *,
                            struct arena *, struct error *);
    bool has_float_weights;
    // Callers take in their callees one by one, in the module's order and in place, so a callee
    // that comes earlier brings its own callees along.
    bool sweeps_calls;
} dialects[] = {
    [KERNHONE_DIALECT_DEFAULT] = {default_equations, false, false},
    [KERNHONE_DIALECT_IR2VEC] = {ir2vec_equations, true, true},
};

// A function whose vector is needed.
struct unit {
    LLVMValueRef function;
    const char *symbol;
    size_t number;  // among the job's units
    double *vector; // of its own blocks; after a sweep, with its callees
    struct unit **callees;
    size_t callee_count;
};

struct job {
    const struct kernhone_vocabulary *vocabulary;
    struct kernhone_embed_options options;
    const struct dialect *dialect;
    struct encoding encoding;
    LLVMModuleRef module;
    bool drops_bodies;      // the module is ours, so each body can go once it has been used
    bool may_lack_function; // then `options.function` gives no rows
    bool lost_body;         // a body could not be loaded

    ARRAY(struct unit *) units; // those that were asked for, in order; then their callees
    size_t chosen_count;
    struct map unit_of;
    struct arena arena;
    struct kernhone_vectors *vectors;
    struct error error;
};

static bool copy_options(struct job *job, const struct kernhone_embed_options *options) {
    if (options->size < FIRST_OPTIONS_SIZE)
        return FAIL(&job->error, "set the options' size to sizeof(struct kernhone_embed_options)");
    for (size_t at = sizeof *options; at < options->size; at++)
        if (((const char *)options)[at])
            return FAIL(&job->error, "an option is set that this version of Kernhone lacks");
    memcpy(&job->options, options, FIRST_OPTIONS_SIZE);
    return ((unsigned)options->mode <= KERNHONE_MODE_SYMBOLIC &&
            (unsigned)options->dialect < COUNT_OF(dialects) &&
            (unsigned)options->level <= KERNHONE_LEVEL_INSTRUCTION) ||
           FAIL(&job->error, "the options name an unknown mode, dialect or level");
}

static bool start(struct job *job, const struct kernhone_embed_options *options) {
    if (!job->vocabulary) return FAIL(&job->error, "there is no vocabulary");
    if (!job->vocabulary->knows_ir)
        return FAIL(&job->error, "the vocabulary has no entry for LLVM IR, such as add or voidTy");
    if (options && !copy_options(job, options)) return false;
    job->dialect = &dialects[job->options.dialect];
    job->encoding.follows_flow = job->options.mode == KERNHONE_MODE_FLOW;

    struct kernhone_embed_weights *weights = &job->encoding.weights;
    *weights = job->options.weights ? *job->options.weights
                                    : (struct kernhone_embed_weights)KERNHONE_EMBED_DEFAULT_WEIGHTS;
    double *each[] = {&weights->opcode, &weights->type, &weights->argument};
    for (size_t at = 0; at < COUNT_OF(each); at++) {
        if (!(fabs(*each[at]) <= KERNHONE_EMBED_LARGEST_WEIGHT))
            return FAIL(&job->error, "a weight must be from %g to %g, not %g",
                        -KERNHONE_EMBED_LARGEST_WEIGHT, KERNHONE_EMBED_LARGEST_WEIGHT, *each[at]);
        if (job->dialect->has_float_weights) *each[at] = (float)*each[at];
    }
    job->vectors = vectors_new(job->module, job->vocabulary->dimension);
    return job->vectors || FAIL_NO_MEMORY(&job->error);
}

static struct unit *unit_for(struct job *job, LLVMValueRef function) {
    struct unit *unit = map_get(&job->unit_of, (uintptr_t)function);
    if (unit) return unit;
    if (!(unit = ARENA_NEW(&job->arena, struct unit, 1))) return NULL;
    *unit = (struct unit){
        .function = function, .symbol = name_of(function), .number = job->units.count};
    if (!ARRAY_PUSH(&job->units, unit)) return NULL;
    return map_put(&job->unit_of, (uintptr_t)function, unit) ? unit : NULL;
}

static bool choose(struct job *job, LLVMValueRef function) {
    if (LLVMIsDeclaration(function) ||
        (job->options.function && !name_matches(name_of(function), job->options.function)))
        return true;
    job->chosen_count++;
    return unit_for(job, function) || FAIL_NO_MEMORY(&job->error);
}

static bool sums_functions(const struct job *job) {
    return job->options.level == KERNHONE_LEVEL_PROGRAM ||
           job->options.level == KERNHONE_LEVEL_FUNCTION;
}

static bool list_callees(struct job *job, struct unit *unit, const struct body *body) {
    bool needs_them = sums_functions(job) && job->encoding.follows_flow &&
                      (unit->number < job->chosen_count || job->dialect->sweeps_calls);
    if (!needs_them) return true;
    if (!(unit->callees = ARENA_NEW(&job->arena, struct unit *, body->callees.count))) return false;
    ARRAY_EACH (callee, &body->callees)
        if (!(unit->callees[unit->callee_count++] = unit_for(job, *callee))) return false;
    return true;
}

static bool encode(struct job *job, struct unit *unit) {
    job->lost_body = !lazy_load(unit->function) || !LLVMGetFirstBasicBlock(unit->function);
    if (job->lost_body) return FAIL(&job->error, "the body of %s cannot be read", unit->symbol);
    struct arena arena = {0};
    struct body body = {0};
    struct equations equations = {0};
    double *rows = sums_functions(job)
                       ? unit->vector = ARENA_NEW(&job->arena, double, job->vocabulary->dimension)
                       : vectors_add_rows(job->vectors, job->options.level, unit->function);
    bool was_read =
        rows && body_read(&body, unit->function, &arena) && list_callees(job, unit, &body);
    bool encoded =
        (was_read || FAIL_NO_MEMORY(&job->error)) &&
        job->dialect->write_equations(&equations, &body, &job->encoding, &arena, &job->error) &&
        evaluate(&equations, &body, job->vocabulary, job->options.level, rows, &arena, &job->error);
    ARRAY_FREE(&equations.terms.edges);
    ARRAY_FREE(&equations.uses.edges);
    body_free(&body);
    arena_release(&arena);
    if (job->drops_bodies) lazy_drop(unit->function);
    return encoded || FAIL(&job->error, "in %s: %s", unit->symbol, job->error.message);
}

WIDE_VECTORS static void add_vector(double *restrict sum, double weight,
                                    const double *restrict vector, size_t dimension) {
    for (size_t at = 0; at < dimension; at++) sum[at] += weight * vector[at];
}

static void add_with_callees(const struct job *job, const struct unit *unit, double *sum) {
    size_t dimension = job->vocabulary->dimension;
    add_vector(sum, 1, unit->vector, dimension);
    for (size_t at = 0; at < unit->callee_count; at++)
        add_vector(sum, job->encoding.weights.argument, unit->callees[at]->vector, dimension);
}

static bool sweep_calls(struct job *job) {
    size_t bytes = job->vocabulary->dimension * sizeof(double);
    double *sum = arena_allocate(&job->arena, 1, bytes);
    if (!sum) return FAIL_NO_MEMORY(&job->error);
    for (LLVMValueRef function = job->module ? LLVMGetFirstFunction(job->module) : NULL; function;
         function = LLVMGetNextFunction(function)) {
        struct unit *unit = map_get(&job->unit_of, (uintptr_t)function);
        if (!unit) continue;
        add_with_callees(job, unit, memset(sum, 0, bytes));
        memcpy(unit->vector, sum, bytes);
        unit->callee_count = 0;
    }
    return true;
}

static int compare_symbols(const void *left_pointer, const void *right_pointer) {
    const struct unit *left = *(struct unit *const *)left_pointer;
    const struct unit *right = *(struct unit *const *)right_pointer;
    int order = strcmp(left->symbol, right->symbol);
    return order ? order : COMPARE(left->number, right->number);
}

static double *add_zero_row(struct job *job, LLVMValueRef function) {
    double *row = vectors_add_rows(job->vectors, job->options.level, function);
    return row ? memset(row, 0, job->vocabulary->dimension * sizeof *row) : NULL;
}

static bool write_sums(struct job *job) {
    if (job->dialect->sweeps_calls && !sweep_calls(job)) return false;
    double *program = NULL;
    if (job->options.level == KERNHONE_LEVEL_PROGRAM) {
        if (!(program = add_zero_row(job, NULL))) return FAIL_NO_MEMORY(&job->error);
        // So that not even the rounding depends on the order of the functions.
        if (job->chosen_count)
            qsort(job->units.items, job->chosen_count, sizeof *job->units.items, compare_symbols);
    }
    for (size_t at = 0; at < job->chosen_count; at++) {
        double *row = program ? program : add_zero_row(job, job->units.items[at]->function);
        if (!row) return FAIL_NO_MEMORY(&job->error);
        add_with_callees(job, job->units.items[at], row);
    }
    return true;
}

static bool encode_chosen(struct job *job) {
    if (job->options.function && !job->chosen_count)
        return job->may_lack_function ||
               FAIL(&job->error, "no function with a body is called %s", job->options.function);
    for (size_t at = 0; at < job->units.count; at++)
        if (!encode(job, job->units.items[at])) return false;
    if (sums_functions(job) && !write_sums(job)) return false;
    ARRAY_EACH (value, &job->vectors->values)
        if (!isfinite(*value))
            return FAIL(&job->error, "the vectors overflow. Lower the weights, or the "
                                     "vocabulary's values");
    return true;
}

static struct kernhone_vectors *finish(struct job *job, bool succeeded,
                                       struct kernhone_error *error) {
    ARRAY_FREE(&job->units);
    map_free(&job->unit_of);
    arena_release(&job->arena);
    if (succeeded) return job->vectors;
    kernhone_vectors__free(job->vectors);
    error_publish(&job->error, error);
    return NULL;
}

static bool embed_module(struct job *job, const struct kernhone_embed_options *options) {
    if (!job->module) return FAIL(&job->error, "there is no module");
    if (!start(job, options)) return false;
    for (LLVMValueRef function = LLVMGetFirstFunction(job->module); function;
         function = LLVMGetNextFunction(function))
        if (!choose(job, function)) return false;
    return encode_chosen(job);
}

struct kernhone_vectors *kernhone_embed__module(const struct kernhone_vocabulary *vocabulary,
                                                LLVMModuleRef module,
                                                const struct kernhone_embed_options *options,
                                                struct kernhone_error *error) {
    struct job job = {.vocabulary = vocabulary, .module = module};
    return finish(&job, embed_module(&job, options), error);
}

struct kernhone_vectors *kernhone_embed__function(const struct kernhone_vocabulary *vocabulary,
                                                  LLVMValueRef function,
                                                  const struct kernhone_embed_options *options,
                                                  struct kernhone_error *error) {
    struct job job = {.vocabulary = vocabulary};
    if (!LLVMIsAFunction(function) || LLVMIsDeclaration(function))
        return finish(&job, FAIL(&job.error, "the value is not a function with a body"), error);
    job.module = LLVMGetGlobalParent(function);
    return finish(&job, start(&job, options) && choose(&job, function) && encode_chosen(&job),
                  error);
}

// Frees the module.
static struct kernhone_vectors *embed_own(struct job *job, const char *name,
                                          const struct kernhone_embed_options *options,
                                          struct kernhone_error *error) {
    if (!job->module) return finish(job, false, error);
    bool embedded =
        embed_module(job, options) || FAIL(&job->error, "%s: %s", name, job->error.message);
    reader_free(job->module);
    if (embedded) map_free(&job->vectors->row_of); // its keys have just been freed
    return finish(job, embedded, error);
}

// Bitcode is read one function at a time, each into the memory that the last gave back, and is
// encoded while it is in the cache. A body that takes the address of a block in one that has gone
// cannot be read so; then, as for text, the whole module is.
struct kernhone_vectors *embed_contents(const struct kernhone_vocabulary *vocabulary,
                                        const char *name, const struct text *contents,
                                        const struct kernhone_embed_options *options,
                                        bool may_lack_function, struct kernhone_error *error) {
    struct job job = {.vocabulary = vocabulary,
                      .may_lack_function = may_lack_function,
                      .module = reader_open(name, contents),
                      .drops_bodies = true};
    if (job.module) {
        struct kernhone_vectors *vectors = embed_own(&job, name, options, error);
        if (!job.lost_body) return vectors;
    }
    job = (struct job){.vocabulary = vocabulary, .may_lack_function = may_lack_function};
    job.module = reader_parse(name, contents, &job.error);
    return embed_own(&job, name, options, error);
}

struct kernhone_vectors *kernhone_embed__buffer(const struct kernhone_vocabulary *vocabulary,
                                                const char *name, const void *bytes, size_t size,
                                                const struct kernhone_embed_options *options,
                                                struct kernhone_error *error) {
    struct text copy = {0}; // LLVM's parser needs a zero byte at the end
    if (size) text_add_bytes(&copy, bytes, size);
    struct kernhone_vectors *vectors = NULL;
    if (copy.failed)
        error_publish(&(struct error){.message = "out of memory"}, error);
    else
        vectors = embed_contents(vocabulary, name ? name : "IR", &copy, options, false, error);
    text_free(&copy);
    return vectors;
}

struct kernhone_vectors *kernhone_embed__file(const struct kernhone_vocabulary *vocabulary,
                                              const char *path,
                                              const struct kernhone_embed_options *options,
                                              struct kernhone_error *error) {
    struct text contents = {0};
    struct error reason = {.message = "there is no file"};
    struct kernhone_vectors *vectors = NULL;
    if (path && file_read(path, LARGEST_IR_BYTES, &contents, &reason))
        vectors = embed_contents(vocabulary, path, &contents, options, false, error);
    else
        error_publish(&reason, error);
    text_free(&contents);
    return vectors;
}
