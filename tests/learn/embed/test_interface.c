// The public C API, through the shared library.
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "kernhone/embed.h"
#include "unit.h"

#define OPTIONS(...)                                                                               \
    (&(struct kernhone_embed_options){.size = sizeof(struct kernhone_embed_options), __VA_ARGS__})

// Its vectors count adds and returns.
static const char counting[] = "add:[1,0]\nret:[0,1]";

static const char sample[] = "source_filename = \"sample.c\"\n"
                             "define i32 @_Z4nexti(i32 %n) {\n"
                             "entry:\n  %sum = add i32 %n, 1\n  br label %end\n"
                             "dead:\n  br label %end\n"
                             "end:\n  %result = phi i32 [%sum, %entry], [0, %dead]\n"
                             "  ret i32 %result\n}\n"
                             "define void @caller() {\n  call i32 @_Z4nexti(i32 0)\n  ret void\n}\n"
                             "declare void @elsewhere()\n";

static struct kernhone_vocabulary *vocabulary;
static struct kernhone_error error;

static LLVMModuleRef parse(const char *text) {
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "", 1);
    LLVMModuleRef module;
    assert_false(LLVMParseIRInContext2(LLVMContextCreate(), buffer, &module, NULL));
    LLVMDisposeMemoryBuffer(buffer);
    return module;
}

static void dispose(LLVMModuleRef module) {
    LLVMContextDispose(LLVMGetModuleContext(module));
}

static void assert_row(const double *row, double adds, double returns) {
    assert_true(row && fabs(row[0] - adds) < 1e-12 && fabs(row[1] - returns) < 1e-12);
}

static void assert_refused(const struct kernhone_vectors *vectors, const char *reason) {
    assert_null(vectors);
    assert_non_null(strstr(error.message, reason));
}

TEST(the_module_is_left_as_it_was) {
    LLVMModuleRef module = parse(sample);
    char *before = LLVMPrintModuleToString(module);
    for (unsigned choice = 0; choice < 16; choice++) {
        struct kernhone_vectors *vectors = kernhone_embed__module(
            vocabulary, module,
            OPTIONS(.mode = choice & 1, .dialect = choice >> 1 & 1, .level = choice >> 2), NULL);
        assert_int_equal(kernhone_vectors__count(vectors), ((size_t[]){1, 2, 4, 7})[choice >> 2]);
        kernhone_vectors__free(vectors);
    }
    char *after = LLVMPrintModuleToString(module);
    assert_string_equal(before, after);
    LLVMDisposeMessage(before);
    LLVMDisposeMessage(after);
    dispose(module);
}

TEST(rows_are_found_by_their_values) {
    LLVMModuleRef module = parse(sample);
    LLVMValueRef next = LLVMGetFirstFunction(module), caller = LLVMGetNextFunction(next);
    LLVMBasicBlockRef end = LLVMGetLastBasicBlock(next);

    struct kernhone_vectors *vectors = kernhone_embed__function(
        vocabulary, next, OPTIONS(.level = KERNHONE_LEVEL_INSTRUCTION), NULL);
    assert_row(kernhone_vectors__find(vectors, LLVMGetLastInstruction(end)), 0.04, 1);
    assert_null(kernhone_vectors__find(vectors, caller));
    kernhone_vectors__free(vectors);

    vectors =
        kernhone_embed__function(vocabulary, next, OPTIONS(.level = KERNHONE_LEVEL_BLOCK), NULL);
    assert_row(kernhone_vectors__find(vectors, LLVMBasicBlockAsValue(end)), 0.24, 1);
    kernhone_vectors__free(vectors);

    vectors = kernhone_embed__function(vocabulary, caller,
                                       OPTIONS(.level = KERNHONE_LEVEL_FUNCTION), NULL);
    assert_int_equal(kernhone_vectors__count(vectors), 1);
    assert_row(kernhone_vectors__find(vectors, caller), 0.2 * 1.24, 1.2);
    kernhone_vectors__free(vectors);
    dispose(module);
}

TEST(results_outlive_the_ir) {
    struct kernhone_vectors *vectors =
        kernhone_embed__buffer(vocabulary, "sample", sample, strlen(sample),
                               OPTIONS(.level = KERNHONE_LEVEL_FUNCTION,
                                       .weights = &(struct kernhone_embed_weights){2, 0, 0}),
                               NULL);
    assert_int_equal(kernhone_vectors__dimension(vectors), 2);
    assert_row(kernhone_vectors__values(vectors), 2, 2);
    assert_row(kernhone_vectors__values(vectors) + 2, 0, 2);
    assert_string_equal(kernhone_vectors__name(vectors, 0), "next(int)");
    assert_string_equal(kernhone_vectors__symbol(vectors, 0), "_Z4nexti");
    assert_string_equal(kernhone_vectors__source(vectors), "sample.c");
    assert_null(kernhone_vectors__name(vectors, 2));
    kernhone_vectors__free(vectors);
}

// A pass may ask before it has finished its blocks.
TEST(unfinished_ir_is_embedded) {
    LLVMModuleRef module = parse(sample);
    LLVMValueRef next = LLVMGetFirstFunction(module);
    LLVMInstructionEraseFromParent(LLVMGetLastInstruction(LLVMGetLastBasicBlock(next)));
    LLVMAppendBasicBlockInContext(LLVMGetModuleContext(module), next, "empty");
    struct kernhone_vectors *vectors = kernhone_embed__function(vocabulary, next, NULL, NULL);
    assert_row(kernhone_vectors__values(vectors), 1.2, 0);
    kernhone_vectors__free(vectors);
    dispose(module);
}

TEST(wrong_calls_are_errors) {
    LLVMModuleRef module = parse(sample);
    assert_refused(kernhone_embed__module(NULL, module, NULL, &error), "no vocabulary");
    assert_refused(kernhone_embed__module(vocabulary, NULL, NULL, &error), "no module");
    assert_refused(
        kernhone_embed__module(vocabulary, module, &(struct kernhone_embed_options){0}, &error),
        "size");
    assert_refused(kernhone_embed__module(vocabulary, module, OPTIONS(.level = 4), &error),
                   "unknown");
    assert_refused(kernhone_embed__module(
                       vocabulary, module,
                       OPTIONS(.weights = &(struct kernhone_embed_weights){1, NAN, 1}), &error),
                   "weight");
    assert_refused(kernhone_embed__function(vocabulary, LLVMGetLastFunction(module), NULL, &error),
                   "body");
    assert_refused(kernhone_embed__file(vocabulary, "absent.ll", NULL, &error), "absent.ll");
    assert_refused(kernhone_embed__buffer(vocabulary, "cut", sample, 50, NULL, &error), "cut:2:");
    assert_null(kernhone_vocabulary__open("absent.txt", NULL));
    dispose(module);
}

TEST(a_newer_caller_works_until_it_sets_a_newer_option) {
    struct {
        struct kernhone_embed_options known;
        size_t newer;
    } options = {.known.size = sizeof options};
    struct kernhone_vectors *vectors =
        kernhone_embed__file(vocabulary, "every_opcode.ll", &options.known, NULL);
    assert_row(kernhone_vectors__values(vectors), 1, 2);
    kernhone_vectors__free(vectors);
    options.newer = 1;
    assert_refused(kernhone_embed__file(vocabulary, "every_opcode.ll", &options.known, &error),
                   "this version");
}

TEST(entries_of_any_name_can_be_looked_up) {
    struct kernhone_vocabulary *own = kernhone_vocabulary__open("vocabulary_v1.txt", NULL);
    assert_int_equal(kernhone_vocabulary__dimension(own), 3);
    assert_row(kernhone_vocabulary__find(own, "ADD64rr"), 7, 8);
    assert_null(kernhone_vocabulary__find(own, "add"));
    kernhone_vocabulary__free(own);
}

struct errand {
    const struct kernhone_vocabulary *vocabulary;
    struct kernhone_embed_options options;
    struct kernhone_vectors *vectors;
};

static void *run_errand(void *context) {
    struct errand *errand = context;
    errand->vectors =
        kernhone_embed__file(errand->vocabulary, "cases/lexer-O0.ll", &errand->options, NULL);
    return NULL;
}

TEST(threads_with_different_settings_do_not_disturb_each_other) {
    enum { THREADS = 4 };
    struct kernhone_vocabulary *shipped = kernhone_vocabulary__open(NULL, NULL);
    struct errand errands[THREADS];
    pthread_t threads[THREADS];
    for (unsigned at = 0; at < THREADS; at++) {
        errands[at] = (struct errand){shipped, *OPTIONS(.mode = at & 1, .dialect = at >> 1), NULL};
        assert_int_equal(pthread_create(&threads[at], NULL, run_errand, &errands[at]), 0);
    }
    for (unsigned at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
    for (unsigned at = 0; at < THREADS; at++) {
        struct errand alone = errands[at];
        run_errand(&alone);
        assert_memory_equal(kernhone_vectors__values(errands[at].vectors),
                            kernhone_vectors__values(alone.vectors),
                            kernhone_vocabulary__dimension(shipped) * sizeof(double));
        kernhone_vectors__free(errands[at].vectors);
        kernhone_vectors__free(alone.vectors);
    }
    kernhone_vocabulary__free(shipped);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_module_is_left_as_it_was),
        cmocka_unit_test(rows_are_found_by_their_values),
        cmocka_unit_test(results_outlive_the_ir),
        cmocka_unit_test(unfinished_ir_is_embedded),
        cmocka_unit_test(wrong_calls_are_errors),
        cmocka_unit_test(a_newer_caller_works_until_it_sets_a_newer_option),
        cmocka_unit_test(entries_of_any_name_can_be_looked_up),
        cmocka_unit_test(threads_with_different_settings_do_not_disturb_each_other),
    };
    vocabulary = kernhone_vocabulary__parse(counting, strlen(counting), NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    kernhone_vocabulary__free(vocabulary);
    return failures;
}
