// Loading, launching, and what the engine refuses.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/array.h"
#include "kernels.h"

#define KERNEL(body)                                                                               \
    NVIDIA_TARGET "define ptx_kernel void @kernel(ptr %p) {\n" body "\nret void\n}\n"

static void assert_says(const struct error *error, const char *words) {
    if (!strstr(error->message, words)) fail_msg("'%s' lacks '%s'", error->message, words);
}

TEST(images_that_cannot_be_used_are_named) {
    static const char *const cases[][2] = {
        {"\177ELF", "not LLVM IR"},
        {"BC\xc0\xde cut short", "not LLVM IR"},
        {AMD_TARGET, "is for 'amdgcn-amd-amdhsa', but sm_90 needs nvptx64"},
        {KERNEL("%a = add i32 %b, 1\n %b = add i32 %a, 1"), "not valid IR"},
        {KERNEL(""), "cannot link the device code"},
    };
    struct engine *engine = open_engine("sm_90");
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        struct engine_image image = {cases[index][0], strlen(cases[index][0])};
        struct error error;
        assert_null(engine_load(engine, (struct engine_image[]){image, image}, 2, &error));
        assert_says(&error, cases[index][1]);
    }
    engine_close(engine);
}

TEST(a_kernel_tells_its_parameters_and_resources) {
    struct engine *engine = open_engine("sm_90");
    struct engine_module *module = load_ir(
        engine, NVIDIA_TARGET
        "@used = internal addrspace(3) global [10 x i32] undef\n"
        "@unused = addrspace(3) global [99 x i32] undef\n"
        "define void @helper() { store volatile i32 1, ptr addrspace(3) @used\n ret void }\n"
        "define ptx_kernel void @kernel(i8 %a, ptr byval({i32, i8}) align 16 %b, double %c, i1 "
        "%d)\n"
        "\"nvvm.maxntid\"=\"16,4\" { call void @helper()\n ret void }");
    assert_null(engine_find_kernel(module, "helper"));
    const struct engine_kernel *kernel = engine_find_kernel(module, "kernel");
    const struct engine_parameter expected[] = {{0, 1}, {16, 8}, {24, 8}, {32, 1}};
    assert_int_equal(kernel->parameter_count, 4);
    assert_memory_equal(kernel->parameters, expected, sizeof expected);
    assert_int_equal(kernel->static_shared_bytes, 40);
    assert_int_equal(kernel->max_threads, 64);
    engine_close(engine);
}

TEST(a_launch_beyond_the_chip_is_refused) {
    static const struct {
        struct engine_launch launch;
        const char *reason;
    } cases[] = {
        {{.grid = {0, 1, 1}, .block = {1, 1, 1}},
         "the grid's size in x must be from 1 to 2147483647"},
        {{.grid = {1, 65536, 1}, .block = {1, 1, 1}},
         "the grid's size in y must be from 1 to 65535"},
        {{.grid = {1, 1, 1}, .block = {1, 1, 65}}, "a block's size in z must be from 1 to 64"},
        {{.grid = {1, 1, 1}, .block = {33, 32, 1}}, "a block has 1056 threads"},
        {{.grid = {1, 1, 1}, .block = {1, 1, 1}, .dynamic_shared_bytes = SIZE_MAX},
         "sm_90 has 232448"},
        {{.grid = {265, 1, 1}, .block = {1024, 1, 1}, .cooperative = true}, "at most 264 blocks"},
    };
    struct engine *engine = open_engine("sm_90");
    const struct engine_kernel *kernel = engine_find_kernel(load_ir(engine, KERNEL("")), "kernel");
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        enum fault_kind fault;
        struct error error;
        assert_false(engine_launch(engine, kernel, &cases[index].launch, &fault, &error));
        assert_int_equal(fault, FAULT_INVALID_LAUNCH);
        assert_says(&error, cases[index].reason);
    }
    engine_close(engine);
}

TEST(what_cannot_be_done_is_a_fault_that_names_it) {
    static const struct {
        const char *ir;
        enum fault_kind fault;
        const char *words;
    } cases[] = {
        {KERNEL("call void @_Z7missingv()") "declare void @_Z7missingv()", FAULT_UNSUPPORTED,
         "calling missing(), which is not defined"},
        {KERNEL("store i32 1, ptr @far") "@far = external global i32", FAULT_UNSUPPORTED,
         "the variable 'far'"},
        {KERNEL("call void @llvm.nvvm.wgmma.fence.sync.aligned()"), FAULT_UNSUPPORTED,
         "the intrinsic llvm.nvvm.wgmma.fence"},
        {KERNEL("call void asm sideeffect \"add.odd.u32 _, 1, 2;\", \"\"()"), FAULT_UNSUPPORTED,
         "'add.odd.u32 _, 1, 2'"},
        {KERNEL("%a = load fp128, ptr %p\n %b = fmul fp128 %a, %a\n store fp128 %b, ptr %p"),
         FAULT_UNSUPPORTED, "'fmul fp128"},
        {KERNEL("%n = load i32, ptr %p\n %a = alloca i8, i32 %n\n store ptr %a, ptr %p"),
         FAULT_UNSUPPORTED, "known only at run time"},
        {KERNEL("%a = alloca [600000 x i8]\n store ptr %a, ptr %p"), FAULT_STACK_OVERFLOW,
         "more than 512 KiB"},
        {KERNEL("store i32 1, ptr @fixed") "@fixed = constant i32 7", FAULT_ILLEGAL_ADDRESS,
         "which is read-only"},
        {KERNEL("unreachable\n dead:"), FAULT_TRAP, "undefined behaviour"},
    };
    struct engine *engine = open_engine("sm_90");
    void *memory = engine_allocate(engine, 64, ALLOCATION_DEVICE);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        struct error error;
        assert_int_equal(launch_block(engine, load_ir(engine, cases[index].ir), 40, memory, &error),
                         cases[index].fault);
        assert_says(&error, cases[index].words);
    }
    run_ir(engine,
           KERNEL("br i1 false, label %never, label %end\n never: call void @missing()\n "
                  "unreachable\n end:") "declare void @missing()",
           1, memory);
    engine_close(engine);
}

// Whatever words and operands a statement has, it is run or refused.
TEST(no_assembly_crashes_the_engine) {
    static const char *const names[] = {
        "add",   "madc",  "mul24", "div",   "min", "shf",  "bfi",      "bfe",      "lop3", "mov",
        "cvt",   "set",   "setp",  "slct",  "fma", "rcp",  "ld",       "st",       "atom", "red",
        "shfl",  "vote",  "match", "redux", "bar", "cp",   "ldmatrix", "mbarrier", "cvta", "dp2a",
        "vset4", "testp", "bfind", "szext", "ex2", "popc", "brev",     "abs",      "mma"};
    static const char *const words[] = {
        "pred",  "b8",  "s16",  "u32", "s64", "f16x2", "bf16",   "f32", "f64",   "e4m3x2", "tf32",
        "s16x2", "lo",  "wide", "cc",  "sat", "rz",    "rni",    "ftz", "v4",    "shared", "local",
        "sync",  "idx", "all",  "add", "cas", "lt",    "l.wrap", "red", "arrive"};
    static const char *const operands[] = {"$0",         "$1",   "$2",  "$3",         "[$3]",
                                           "[$2+8]",     "7",    "-1",  "0f3F800000", "{$0,$1}",
                                           "{$2,$2,$2}", "$0|_", "!$2", "_",          "%tid.x"};
    struct engine *engine = open_engine("sm_90");
    void *memory = engine_allocate(engine, 64, ALLOCATION_DEVICE);
    uint64_t seed = 1;
    unsigned ran = 0;
#define ANY(list) (list)[random_below(&seed, COUNT_OF(list))]
    struct text ir = {0};
    text_add(&ir, NVIDIA_TARGET);
    enum { STATEMENTS = 20000 };
    for (unsigned index = 0; index < STATEMENTS; index++) {
        text_format(
            &ir, "define ptx_kernel void @k%u(ptr %%p) { %%r = call {i32, i64} asm sideeffect \"%s",
            index, ANY(names));
        for (uint32_t count = random_below(&seed, 4); count--;)
            text_format(&ir, ".%s", words[random_below(&seed, count ? COUNT_OF(words) : 12)]);
        for (uint32_t count = random_below(&seed, 6), at = 0; at < count; at++)
            text_format(&ir, "%s %s", at ? "," : "",
                        at || random_below(&seed, 2) ? ANY(operands) : "$0");
        text_add(&ir, ";\", \"=r,=l,r,l\"(i32 5, ptr %p)\n store {i32, i64} %r, ptr %p, align 8\n "
                      "ret void }\n");
    }
    struct engine_module *module = load_ir(engine, text_string(&ir));
    for (unsigned index = 0; index < STATEMENTS; index++) {
        struct engine_launch launch = {
            .grid = {1, 1, 1}, .block = {35, 1, 1}, .arguments = (void *)&memory};
        enum fault_kind fault;
        struct error error;
        text_clear(&ir);
        text_format(&ir, "k%u", index);
        ran += engine_launch(engine, engine_find_kernel(module, text_string(&ir)), &launch, &fault,
                             &error);
    }
    assert_in_range(ran, STATEMENTS / 50, STATEMENTS / 2);
    text_free(&ir);
    engine_close(engine);
}

static void *answer(void *flags) {
    atomic_int *question = flags;
    while (!*question) sched_yield();
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    question[1] = 42;
    return NULL;
}

TEST(a_kernel_may_wait_for_a_thread_of_the_host) {
    struct engine *engine = open_engine("sm_90");
    int *flags = engine_allocate(engine, 12, ALLOCATION_PINNED);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, answer, flags), 0);
    run_ir(engine,
           KERNEL("store volatile i32 1, ptr %p\n %q = getelementptr i32, ptr %p, i32 1\n br label "
                  "%wait\n"
                  "wait: %seen = load volatile i32, ptr %q\n %none = icmp eq i32 %seen, 0\n"
                  "br i1 %none, label %wait, label %end\n end: store i32 %seen, ptr %p"),
           32, flags);
    pthread_join(thread, NULL);
    assert_int_equal(flags[0], 42);
    engine_close(engine);
}

TEST(bad_settings_are_refused) {
    static const char *const settings[][2] = {
        {"KERNHONE_THREADS", "0"}, {"KERNHONE_THREADS", "two"}, {"KERNHONE_VECTORS", "mmx"}};
    for (size_t index = 0; index < COUNT_OF(settings); index++) {
        struct error error;
        setenv(settings[index][0], settings[index][1], true);
        assert_null(engine_open(arch_find("sm_90"), NULL, &error));
        assert_says(&error, settings[index][0]);
        unsetenv(settings[index][0]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_that_cannot_be_used_are_named),
        cmocka_unit_test(a_kernel_tells_its_parameters_and_resources),
        cmocka_unit_test(a_launch_beyond_the_chip_is_refused),
        cmocka_unit_test(what_cannot_be_done_is_a_fault_that_names_it),
        cmocka_unit_test(no_assembly_crashes_the_engine),
        cmocka_unit_test(a_kernel_may_wait_for_a_thread_of_the_host),
        cmocka_unit_test(bad_settings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
