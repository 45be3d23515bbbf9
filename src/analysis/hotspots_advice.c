// Nobody tunes malloc or the kernel, so time in the system's code is charged to the program's line
// that called it, under the kind of work that was asked for. The program's own hot functions are
// judged by their counters, where there are any.
#include "analysis/hotspots_advice.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analysis/findings.h"
#include "base/path.h"

#define LEAST_WORK_PERCENT 5.0
#define LEAST_FUNCTION_PERCENT 10.0
#define LEAST_UNSEEN_PERCENT 20.0
#define LEAST_IDLE_SECONDS 0.5
// A miss in the last cache costs some hundred cycles, and a wrong branch about twenty.
#define MANY_CACHE_MISSES 5.0
#define MANY_BRANCH_MISSES 10.0
#define LOW_IPC 1.5

enum { LEAST_SAMPLES = 10, NAME_COLUMNS = 120 };

// Of the system's frames in a stack, the outermost that matches decides; but a page fault is
// nobody's request, and wins wherever it is.
static const struct work {
    const char *kind, *activity;
    const char *functions, *objects; // patterns, as in ksh
    const char *advice;
} works[] = {
    {"page-faults", "page faults", "@(*exc_page_fault|do_page_fault|do_mem_abort|handle_mm_fault)",
     NULL,
     "The first touch of each page traps into the kernel. Reuse buffers in place of allocating "
     "them afresh, or ask for huge pages with madvise(MADV_HUGEPAGE)."},
    {"allocation", "allocating and freeing memory",
     "@(?(__libc_)@(malloc|calloc|realloc|free|memalign)|aligned_alloc|posix_memalign|_int_@("
     "malloc|free)|operator @(new|delete)*)",
     NULL,
     "Allocate outside the loop and reuse the memory, reserve containers ahead, or take small "
     "objects from a pool."},
    {"copying", "copying and filling memory", "?(__)mem@(cpy|move|set|pcpy)?(_*)", NULL,
     "Work in place, pass by reference or move, and do not clear what is about to be overwritten."},
    {"locking", "locks and barriers",
     "@(*(_)pthread_@(mutex|spin|rwlock|cond|barrier)_*|__lll_lock_*|sem_@(wait|post)|gomp_*"
     "barrier_wait*|GOMP_@(barrier|critical_*|atomic_*)|__kmp*@(barrier|wait)*|sched_yield)",
     "lib@(gomp|omp|iomp5)[.-]*",
     "Threads contend, or spin while they wait. Give each its own data and merge at the end, lock "
     "less often, and even out their work."},
    {"exceptions", "throwing exceptions", "@(__cxa_throw|__cxa_rethrow|_Unwind_*)", NULL,
     "Each throw searches the unwind tables. Return a value for what happens often."},
    {"math-library", "the maths library", NULL, "libm?(vec)[.-]*",
     "Hoist what does not change out of the loop, use the float forms (sinf) for floats, and let "
     "the compiler call vector versions (gcc -O3 -ffast-math, clang -fveclib=libmvec)."},
    {"system-calls", "system calls", "@(entry_SYSCALL_*|do_syscall_*|el0_svc)", NULL,
     "Make fewer and larger calls: buffer reads and writes, and keep files and threads for "
     "reuse."},
    {"system-library", "other functions of the system's libraries", NULL, NULL,
     "See under the calls which they are. Call them less often: keep lengths and parsed values, "
     "and format output once."},
};

enum { PAGE_FAULTS = 0, OTHER_WORK = COUNT_OF(works) - 1 };

struct verdict {
    const struct work *work; // NULL if it is none of them
    bool is_system;
};

// The time that one of the program's lines, or else functions, spends on one kind of work.
struct bill {
    const struct cpu_frame *frame; // NULL if the stack has none of the program's
    uint64_t samples;
};

struct adviser {
    struct cpu_profile *profile;
    struct arena arena;
    struct map verdicts, bills[COUNT_OF(works)];
    uint64_t sums[COUNT_OF(works)];
    ARRAY(json_t *) findings;
    bool failed;
};

static bool matches(const char *pattern, const char *name) {
    return pattern && name && fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static struct verdict judge(struct adviser *adviser, const struct spot *function) {
    const struct verdict *known = map_get(&adviser->verdicts, (uintptr_t)function);
    if (known) return *known;
    const char *object = function->object ? path_name(function->object) : NULL;
    struct verdict verdict = {0};
    for (const struct work *work = works; !verdict.work && work < works + COUNT_OF(works); work++)
        if (matches(work->functions, function->name) || matches(work->objects, object))
            verdict.work = work;
    if (spot_is(function, FUNCTION_THREAD)) verdict.work = NULL;
    verdict.is_system =
        verdict.work || !spot_is(function, FUNCTION_USER) || (object && is_system_library(object));
    void *copy = arena_copy(&adviser->arena, &verdict, sizeof verdict);
    adviser->failed |= !copy || !map_put(&adviser->verdicts, (uintptr_t)function, copy);
    return verdict;
}

static void charge(struct adviser *adviser, const struct cpu_stack *stack) {
    const struct work *work = NULL;
    const struct cpu_frame *own = NULL;
    for (const struct cpu_stack *step = stack; step && !own; step = step->caller) {
        struct verdict verdict = judge(adviser, step->place->frames.items->function);
        if (verdict.work && work != &works[PAGE_FAULTS]) work = verdict.work;
        if (!verdict.is_system && !step->place->charged->is_library) own = step->place->charged;
    }
    const struct spot *innermost = stack->place->frames.items->function;
    if (!work && own && spot_is(innermost, FUNCTION_USER) && judge(adviser, innermost).is_system)
        work = &works[OTHER_WORK];
    if (!work) return;
    struct map *bills = &adviser->bills[work - works];
    uintptr_t key = !own ? 0 : own->line ? (uintptr_t)own->line : (uintptr_t)own->function;
    struct bill *bill = map_get(bills, key);
    if (!bill &&
        (!(bill = ARENA_NEW(&adviser->arena, struct bill, 1)) || !map_put(bills, key, bill))) {
        adviser->failed = true;
        return;
    }
    bill->frame = own;
    bill->samples += stack->samples;
    adviser->sums[work - works] += stack->samples;
}

static void add(struct adviser *adviser, const struct finding *about, const struct cpu_frame *frame,
                const char *name) {
    struct finding finding = *about;
    if (frame && frame->line) {
        finding.file = frame->line->file;
        finding.line = frame->line->line;
    }
    if (!finding.unit) finding.unit = "percent of CPU time";
    json_t *item = finding_describe(&finding);
    document_put_text(item, "name", name);
    document_put_text(item, "source",
                      sources_line(&adviser->profile->sources, finding.file, finding.line));
    if (finding.message && ARRAY_PUSH(&adviser->findings, item)) return;
    adviser->failed = true;
    json_decref(item);
}

static const char *brief(struct adviser *adviser, const char *name) {
    if (strlen(name) <= NAME_COLUMNS) return name;
    const char *cut = arena_format(&adviser->arena, "%.*s...", NAME_COLUMNS, name);
    return cut ? cut : name;
}

static bool is_larger(const struct bill *bill, const struct bill *than) {
    if (!than || bill->samples != than->samples) return !than || bill->samples > than->samples;
    // A tie must go the same way in every report.
    if (!bill->frame || !than->frame) return bill->frame;
    const struct spot *a = bill->frame->line, *b = than->frame->line;
    int order = strcmp(bill->frame->function->name, than->frame->function->name);
    return order ? order < 0 : a && (!b || a->line < b->line);
}

static void advise_on_work(struct adviser *adviser, size_t index) {
    const struct work *work = &works[index];
    double percent = cpu_profile_percent(adviser->profile, adviser->sums[index]);
    const struct bill *largest = NULL;
    MAP_EACH (entry, &adviser->bills[index])
        if (is_larger(entry->value, largest)) largest = entry->value;
    if (!largest || adviser->sums[index] < LEAST_SAMPLES || percent < LEAST_WORK_PERCENT) return;
    const char *name = largest->frame ? largest->frame->function->name : NULL;
    struct text message = {0};
    text_format(&message, "%.0f%% of the CPU time goes to %s", percent, work->activity);
    if (name)
        text_format(&message, ", %.0f%% from %s%s",
                    cpu_profile_percent(adviser->profile, largest->samples),
                    largest->frame->line ? "this line of " : "", brief(adviser, name));
    add(adviser,
        &(struct finding){.kind = work->kind,
                          .cost = json_real(percent),
                          .message = message.bytes,
                          .advice = work->advice},
        largest->frame, name);
    text_free(&message);
}

static void diagnose(const struct cpu_profile *profile, const struct spot *function, bool has_line,
                     struct finding *finding, struct text *message) {
    double ipc = spot_rate(profile, function, COUNTER_CYCLES);
    double cache = spot_rate(profile, function, COUNTER_CACHE_MISSES);
    double branch = spot_rate(profile, function, COUNTER_BRANCH_MISSES);
    if (isfinite(ipc)) text_format(message, "; %.2f instructions a cycle", ipc);
    finding->kind = "hot-function";
    if (ipc < LOW_IPC && cache >= MANY_CACHE_MISSES) {
        text_format(message, ", with %.0f cache misses in 1,000 instructions", cache);
        finding->kind = "cache-misses";
        finding->advice = "It waits for memory. Walk arrays in the order of their addresses, work "
                          "in blocks that fit the cache, and keep what is used together side by "
                          "side.";
    } else if (ipc < LOW_IPC && branch >= MANY_BRANCH_MISSES) {
        text_format(message, ", with %.0f branch misses in 1,000 instructions", branch);
        finding->kind = "branch-misses";
        finding->advice = "Its branches follow no pattern. Sort or partition the data first, or "
                          "compute both sides and select.";
    } else if (matches("_PyEval_EvalFrame*", function->name)) {
        finding->kind = "interpreter";
        finding->advice = "That is Python running its own bytecode. Move the loop into NumPy or "
                          "compiled code. From Python 3.12, -X perf names its functions here.";
    } else if (!has_line) {
        finding->advice = "It has no line table. Build it with -g, which does not make it slower, "
                          "or install its debug symbols, to see its lines and inlined calls.";
    } else {
        finding->advice = "Do this work less often, then see whether the loop is "
                          "vectorised (-O3 -march=native; clang -Rpass-missed=loop-vectorize and "
                          "gcc -fopt-info-vec-missed say why not).";
    }
}

// The frame of the line on which the function's own time is greatest.
static const struct cpu_frame *hottest_line(struct adviser *adviser, const struct spot *function,
                                            uint64_t *samples) {
    struct map sums = {0}; // a line to its samples
    const struct cpu_frame *hottest = NULL;
    *samples = 0;
    ARRAY_EACH (item, &adviser->profile->stacks) {
        const struct cpu_place *place = (*item)->place;
        uintptr_t line = (uintptr_t)place->charged->line;
        if (!line || !(*item)->samples || place->frames.items->function != function) continue;
        uintptr_t sum = (uintptr_t)map_get(&sums, line) + (*item)->samples;
        adviser->failed |= !map_put(&sums, line, (void *)sum);
        if (sum <= *samples) continue;
        *samples = sum;
        hottest = place->charged;
    }
    map_free(&sums);
    return hottest;
}

static void advise_on_function(struct adviser *adviser, const struct spot *function) {
    const struct cpu_profile *profile = adviser->profile;
    double percent = cpu_profile_percent(profile, function->self);
    if (percent < LEAST_FUNCTION_PERCENT || function->self < LEAST_SAMPLES ||
        !spot_is(function, FUNCTION_USER) || judge(adviser, function).is_system)
        return;
    uint64_t on_line;
    const struct cpu_frame *frame = hottest_line(adviser, function, &on_line);
    struct text message = {0};
    text_format(&message, "%s takes %.0f%% of the CPU time", brief(adviser, function->name),
                percent);
    if (frame)
        text_format(&message, ", %.0f%% on this line", cpu_profile_percent(profile, on_line));
    if (frame && frame->inlined)
        text_format(&message, " of the inlined %s", brief(adviser, frame->function->name));
    struct finding finding = {.cost = json_real(percent)};
    diagnose(profile, function, frame, &finding, &message);
    finding.message = message.bytes;
    add(adviser, &finding, frame, function->name);
    text_free(&message);
}

// What the samples cannot show.
static void advise_on_times(struct adviser *adviser) {
    const struct cpu_profile *profile = adviser->profile;
    double in_kernel = round(fmin(100, 100 * profile->system_seconds / profile->cpu_seconds));
    if (cpu_profile_fact(profile, "kernel_sampled") == 0 && in_kernel >= LEAST_UNSEEN_PERCENT &&
        profile->system_seconds * cpu_profile_fact(profile, "frequency") >= LEAST_SAMPLES)
        add(adviser,
            &(struct finding){
                .kind = "unsampled-kernel",
                .cost = json_real(in_kernel),
                .message = arena_format(&adviser->arena,
                                        "%.0f%% of the CPU time is in the kernel, and is missing "
                                        "from these shares",
                                        in_kernel),
                .advice = "To see which lines cause it: sudo sysctl kernel.perf_event_paranoid=1."},
            NULL, NULL);
    double idle = profile->wall_seconds - profile->cpu_seconds;
    double idle_percent = round(100 * idle / profile->wall_seconds);
    if (idle >= LEAST_IDLE_SECONDS && idle > profile->cpu_seconds)
        add(adviser,
            &(struct finding){
                .kind = "waiting",
                .cost = json_real(idle_percent),
                .unit = "percent of wall time",
                .message = arena_format(&adviser->arena,
                                        "for at least %.0f%% of its %.2f s, the program was on no "
                                        "CPU",
                                        idle_percent, profile->wall_seconds),
                .advice = "Samples show only running code. It waited for a disk, the network, a "
                          "GPU or a timer, or other programs had the CPUs; strace -f -c -w tells "
                          "which calls waited."},
            NULL, NULL);
}

static int costliest_first(const void *left, const void *right) {
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = COMPARE(document_get_real(json_object_get(b, "cost"), "value"),
                        document_get_real(json_object_get(a, "cost"), "value"));
    return order ? order : strcmp(document_get_text(a, "message"), document_get_text(b, "message"));
}

void hotspots_put_findings(json_t *document, struct cpu_profile *profile, uint64_t top) {
    struct adviser adviser = {.profile = profile};
    ARRAY_EACH (stack, &profile->stacks)
        if ((*stack)->samples) charge(&adviser, *stack);
    for (size_t at = 0; at < COUNT_OF(works); at++) {
        advise_on_work(&adviser, at);
        map_free(&adviser.bills[at]);
    }
    ARRAY_EACH (function, &profile->functions) advise_on_function(&adviser, *function);
    advise_on_times(&adviser);

    if (!document_failed()) ARRAY_SORT(&adviser.findings, costliest_first);
    document_put_count(document, "finding_count", adviser.findings.count);
    json_t *list = document_put(document, "findings", json_array());
    ARRAY_EACH (finding, &adviser.findings) {
        if (!top || json_array_size(list) < top) document_append(list, json_incref(*finding));
        json_decref(*finding);
    }
    if (adviser.failed) run_mark_out_of_memory(profile->run);
    ARRAY_FREE(&adviser.findings);
    map_free(&adviser.verdicts);
    arena_release(&adviser.arena);
}
