// A child parses the bitcode that it starts from into a context of its own, so nothing of the
// host's leaks into a candidate, and frees nothing, since it is about to end.
#include "learn/phases/candidate.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <math.h>
#include <string.h>

#include "learn/phases/compiler.h"
#include "learn/phases/isolate.h"

// About fifty times what the default pipeline and the code generator take on ordinary code.
enum { LEAST_CPU_SECONDS = 5, BITCODE_BYTES_PER_CPU_SECOND = 10000 };

struct order {
    const struct job *job;
    const struct kernhone_vocabulary *vocabulary;
    const struct text *start; // bitcode
    const char *passes;       // may be empty
    struct recipe recipe;
    enum product product;
    const struct text *known; // bitcode whose code is known; may be NULL
    bool wants_code;
};

// A child's answer is this, then the bitcode, then the code.
struct answer_head {
    struct portrait portrait;
    double cycles;
    size_t bitcode_size;
};

struct diagnosis {
    bool failed;
    struct error *error;
};

static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context) {
    struct diagnosis *diagnosis = context;
    if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError || diagnosis->failed) return;
    char *message = LLVMGetDiagInfoDescription(diagnostic);
    error_set(diagnosis->error, "%s", message);
    LLVMDisposeMessage(message);
    diagnosis->failed = true;
}

static bool set_options(const struct llvm_options *options, struct error *error) {
    for (size_t at = 0; at < options->count; at++)
        if (!compiler_set_option(options->items[at], error)) return false;
    return true;
}

static LLVMModuleRef optimise(const struct order *order, struct diagnosis *diagnosis) {
    compiler_leave_host();
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiscardValueNames(context, order->job->discards_names);
    LLVMContextSetDiagnosticHandler(context, note_diagnostic, diagnosis);
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(order->start->bytes, order->start->length, "", false);
    LLVMModuleRef module;
    bool optimised =
        !LLVMParseBitcodeInContext2(context, buffer, &module) &&
        set_options(&order->recipe.pass_options, diagnosis->error) &&
        (!*order->passes || compiler_run_passes(module, order->job->machine, order->passes,
                                                order->recipe.skipped, diagnosis->error));
    return optimised && !diagnosis->failed ? module : NULL;
}

static bool generate(const struct order *order, LLVMModuleRef module, struct text *code,
                     double *cycles, struct diagnosis *diagnosis) {
    const struct llvm_options *all = &order->recipe.codegen_options;
    for (size_t at = 0; at < all->count; at++)
        if (!compiler_option_is_set(all->items[at]) &&
            !compiler_set_option(all->items[at], diagnosis->error))
            return false;
    LLVMCodeGenFileType type = order->product == PRODUCT_OBJECT ? LLVMObjectFile : LLVMAssemblyFile;
    return compiler_emit(module, order->job->machine, type, code, cycles, diagnosis->error) &&
           !diagnosis->failed;
}

static bool portray(const struct kernhone_vocabulary *vocabulary, LLVMModuleRef module,
                    struct portrait *portrait, struct error *error) {
    struct kernhone_error fault;
    struct kernhone_vectors *vectors = kernhone_embed__module(vocabulary, module, NULL, &fault);
    if (!vectors) return FAIL(error, "%s", fault.message);
    const double *values = kernhone_vectors__values(vectors);
    size_t size = kernhone_vectors__dimension(vectors);
    if (size > EMBEDDING_SIZE) size = EMBEDDING_SIZE;
    double squares = 0;
    for (size_t at = 0; at < size; at++) squares += values[at] * values[at];
    portrait->length = (float)sqrt(squares);
    for (size_t at = 0; at < size && squares > 0; at++)
        portrait->embedding[at] = (float)(values[at] / sqrt(squares));
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function))
        portrait->functions += LLVMIsDeclaration(function) ? 0 : 1;
    return true;
}

static bool build(const void *context, struct text *answer, struct error *error) {
    const struct order *order = context;
    struct diagnosis diagnosis = {.error = error};
    struct answer_head head = {0};
    struct text bitcode = {0}, code = {0};
    LLVMModuleRef module = optimise(order, &diagnosis);
    if (!module) return false;
    if (*order->passes)
        compiler_write_bitcode(module, &bitcode);
    else
        bitcode = *order->start;
    bool is_known = order->known && order->known->length == bitcode.length &&
                    memcmp(order->known->bytes, text_string(&bitcode), bitcode.length) == 0;
    double *cycles = order->job->goal == GOAL_SIZE ? NULL : &head.cycles;
    if (!is_known && (!portray(order->vocabulary, module, &head.portrait, error) ||
                      (order->wants_code && !generate(order, module, &code, cycles, &diagnosis))))
        return false;
    head.bitcode_size = bitcode.length;
    text_add_bytes(answer, &head, sizeof head);
    text_add_bytes(answer, text_string(&bitcode), bitcode.length);
    text_add_bytes(answer, text_string(&code), code.length);
    return !bitcode.failed || FAIL_NO_MEMORY(error);
}

static unsigned time_limit(const struct job *job) {
    size_t size = job->source.length > job->plain.length ? job->source.length : job->plain.length;
    return LEAST_CPU_SECONDS + (unsigned)(size / BITCODE_BYTES_PER_CPU_SECOND);
}

static bool carry_out(const struct order *order, struct candidate *candidate, struct error *error) {
    struct text answer = {0};
    bool built = isolate(build, order, time_limit(order->job), &answer, error);
    if (built) {
        struct answer_head head;
        memcpy(&head, answer.bytes, sizeof head);
        candidate->portrait = head.portrait;
        candidate->measure.cycles = head.cycles;
        size_t code_at = sizeof head + head.bitcode_size;
        text_add_bytes(&candidate->bitcode, answer.bytes + sizeof head, head.bitcode_size);
        text_add_bytes(&candidate->code, answer.bytes + code_at, answer.length - code_at);
    }
    text_free(&answer);
    return built;
}

static bool measure(struct candidate *candidate, struct error *error) {
    if (candidate->bitcode.failed || candidate->code.failed) return FAIL_NO_MEMORY(error);
    return object_measure(&candidate->code, &candidate->measure.footprint, error);
}

// The order that builds a plan from the beginning.
static bool prepare(const struct job *job, const struct plan *plan, struct arena *arena,
                    struct order *order, struct error *error) {
    *order = (struct order){.job = job, .product = job->measured, .wants_code = true};
    if (!plan_spell(plan, job, arena, &order->recipe)) return FAIL_NO_MEMORY(error);
    bool from_source = !job->plain.length || (plan->count && job->source.length);
    order->start = from_source ? &job->source : &job->plain;
    order->passes = order->recipe.pipeline;
    if (from_source) return true;
    // No action has put anything before the default pipeline, which the host has run.
    order->passes += strcspn(order->passes, ",");
    order->passes += *order->passes == ',';
    return true;
}

bool candidate_plain(const struct workshop *workshop, struct candidate *plain,
                     struct error *error) {
    const struct job *job = workshop->job;
    struct arena arena = {0};
    struct order order;
    *plain = (struct candidate){.is_hosts = job->plain.length != 0};
    bool built = prepare(job, &plain->plan, &arena, &order, error);
    order.vocabulary = workshop->vocabulary;
    order.wants_code = !job->plain_code.length;
    built = built && carry_out(&order, plain, error);
    if (built && !order.wants_code) {
        text_add_bytes(&plain->code, job->plain_code.bytes, job->plain_code.length);
        plain->measure.cycles = job->plain_cycles;
    }
    built = built && measure(plain, error);
    if (!built) candidate_free(plain);
    arena_release(&arena);
    return built;
}

bool candidate_extend(const struct workshop *workshop, const struct candidate *base, uint8_t action,
                      struct candidate *candidate, struct error *error) {
    const struct job *job = workshop->job;
    const struct action *change = &job->table->items[action];
    struct arena arena = {0};
    struct order order;
    *candidate = (struct candidate){.plan = base->plan, .is_hosts = !job->source.length};
    candidate->plan.actions[candidate->plan.count++] = action;
    bool built = prepare(job, &candidate->plan, &arena, &order, error);
    order.vocabulary = workshop->vocabulary;
    if (!change->codegen) order.known = &base->bitcode;
    if (!action_restarts(change) && base->is_hosts == candidate->is_hosts) {
        order.start = &base->bitcode;
        order.passes = order.recipe.last_step;
    }
    built = built && carry_out(&order, candidate, error);
    if (built && !candidate->code.length)
        candidate->measure = base->measure;
    else
        built = built && measure(candidate, error);
    if (!built) candidate_free(candidate);
    arena_release(&arena);
    return built;
}

void candidate_free(struct candidate *candidate) {
    text_free(&candidate->bitcode);
    text_free(&candidate->code);
}

static bool render(const void *context, struct text *answer, struct error *error) {
    const struct order *order = context;
    struct diagnosis diagnosis = {.error = error};
    LLVMModuleRef module = optimise(order, &diagnosis);
    if (!module) return false;
    if (order->product == PRODUCT_BITCODE)
        compiler_write_bitcode(module, answer);
    else if (order->product == PRODUCT_IR)
        text_add(answer, LLVMPrintModuleToString(module));
    else
        return generate(order, module, answer, NULL, &diagnosis);
    return true;
}

bool candidate_render(const struct job *job, const struct plan *plan, enum product product,
                      struct text *rendered, struct error *error) {
    struct arena arena = {0};
    struct order order;
    bool made = prepare(job, plan, &arena, &order, error);
    order.product = product;
    made = made && isolate(render, &order, time_limit(job) * (plan->count + 1u), rendered, error);
    arena_release(&arena);
    return made;
}
