// The two sides' workers take turns on the GPU. Before each launch its memory is put back and the
// caches are emptied. A round is one launch of every case on each side.
#include "validate/candidate.h"
#include "validate/turns.h"

// What the same kernel was seen to differ by from one process to the next; docs/performance.md.
#define PROCESS_BIAS 0.01
#define PROCESS_BIAS_MICROSECONDS 0.4 // for each launch
// All rounds should take about so long, though there are never fewer than the least.
#define BUDGET_SECONDS 2.0
#define LAUNCH_OVERHEAD_SECONDS 1e-3

enum { WARMING_ROUNDS = 2 };

static size_t choose_rounds(const struct hearing *hearing) {
    double seconds = 0;
    ARRAY_EACH (it, &hearing->cases)
        seconds += 2 * (it->pairing.expectation->seconds + LAUNCH_OVERHEAD_SECONDS);
    size_t rounds = (size_t)(BUDGET_SECONDS / seconds) / 2 * 2;
    return MOST(LEAST(rounds, MOST_ROUNDS), LEAST_ROUNDS);
}

static bool set_up(const struct pairing *pairing, struct replayer *replayer, struct error *error) {
    return staging_write(&(struct staging){.pairing = pairing, .poisons = true}, replayer, error) &&
           staging_remember(pairing, replayer, error);
}

// Gives the worker that failed, or NULL.
static struct replayer *run_rounds(struct hearing *hearing, const struct case_file *it,
                                   const struct pairing *itself, struct rounds *rounds,
                                   struct error *error) {
    struct replayer *sides[] = {&hearing->reference->replays.reference,
                                &hearing->replays->candidate};
    double *totals[] = {rounds->reference, rounds->candidate};
    sides[0]->seconds = sides[1]->seconds =
        rules_patience(hearing->reference->rules, it->pairing.expectation->seconds);
    if (!set_up(itself, sides[0], error)) return sides[0];
    if (!set_up(&it->pairing, sides[1], error)) return sides[1];
    for (size_t round = 0; round < WARMING_ROUNDS + rounds->count; round++)
        for (int turn = 0; turn < 2; turn++) {
            int side = reference_goes_first(round) ? turn : !turn;
            double microseconds;
            if (!replayer_time(sides[side], &microseconds, error)) return sides[side];
            if (round >= WARMING_ROUNDS)
                totals[side][round - WARMING_ROUNDS] += (double)it->repeats * microseconds;
        }
    return NULL;
}

static bool time_case(struct hearing *hearing, const struct case_file *it, struct rounds *rounds) {
    const struct expectation *expectation = it->pairing.expectation;
    struct pairing itself;
    struct error error;
    struct replayer *failed = pairing_with_itself(&itself, expectation, &error)
                                  ? run_rounds(hearing, it, &itself, rounds, &error)
                                  : &hearing->reference->replays.reference;
    pairing_free(&itself);
    ARRAY_EACH (array, &expectation->arrays.list)
        if (expectation->launch->memories[array->memory].kind == MEMORY_HOST &&
            array->read_bytes + array->written_bytes)
            judgement_remark(hearing->reference->document,
                             "%s was in host memory, and was timed in the GPU's own",
                             SPOKEN(array->name));
    if (!failed) return hearing_check_outputs(hearing, &it->pairing, TRIAL_AFTER_TIMING);
    if (failed == &hearing->replays->candidate && failed->trouble != TROUBLE_OWN)
        return hearing_trouble(hearing, failed, &it->pairing, " while it was timed", &error);
    hearing->judgement->why_untimed = error;
    return false;
}

void hearing_time(struct hearing *hearing) {
    struct judgement *judgement = hearing->judgement;
    enum runner runner = hearing->reference->capture->launches.items->runner;
    bool is_alike = hearing->replays->candidate.runner == runner;
    if (!is_alike || (runner != RUNNER_CUDA && runner != RUNNER_HIP)) {
        error_set(&judgement->why_untimed,
                  is_alike ? "the emulator claims no time" : "the two ran on different devices");
        return;
    }
    if (!hearing->reference->rules->times) {
        error_set(&judgement->why_untimed, "--no-timing was given");
        return;
    }
    struct rounds rounds = {.count = choose_rounds(hearing)};
    bool timed = true;
    if (!turn_to_time())
        judgement_remark(hearing->reference->document,
                         "another Kernhone was using the GPU during the timing");
    ARRAY_EACH (it, &hearing->cases) timed = timed && time_case(hearing, it, &rounds);
    turn_end();
    if (!timed) return;
    struct speedup plain = speedup_estimate(&rounds, 0);
    double fixed = PROCESS_BIAS_MICROSECONDS * (double)judgement->launches_compared;
    judgement->speedup =
        speedup_estimate(&rounds, PROCESS_BIAS + fixed / MOST(plain.reference, plain.candidate));
}
