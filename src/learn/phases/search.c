#include "learn/phases/search.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "learn/phases/cache.h"
#include "learn/phases/compiler.h"
#include "learn/phases/policy.h"

// Unwind tables are stored but seldom read, and many programs strip them.
#define UNWIND_WEIGHT 0.25
#define HOPELESS_PERCENT 1.5f

// In a large module, a candidate that runs the default pipeline again costs as much as the whole
// compilation, and any other a third of that. This keeps the default within ten compilations.
enum { LARGE_BYTES = 16000, MOST_EARLY_RESTARTS = 4 };

// What gains the most cycles adds bytes, which must be saved elsewhere. So the goal `balanced` may
// borrow them, search for size for a while, and go back if that does not repay them.
enum { LARGEST_LOAN_PERCENT = 6, LEAST_GAIN_FOR_A_LOAN = 8, CANDIDATES_TO_REPAY = 7 };
#define CYCLES_WEIGHT_IN_DEBT 0.15

static const struct {
    double bytes, cycles; // the worth of 1% of each
    bool may_grow;
} goals[GOAL_COUNT] = {
    [GOAL_SIZE] = {1, 0, false},
    [GOAL_BALANCED] = {0.5, 0.5, false},
    [GOAL_SPEED] = {0.1, 0.9, true},
};

struct search {
    struct workshop workshop;
    struct policy policy;
    struct history history;
    struct candidate best;
    struct candidate before_loan;
    size_t loan_at; // the number of the candidate that borrowed, from 1; 0 if nothing is owed
    struct text plain_code;
    bool improved; // since the history was last cleared
    struct outcome *outcome;
};

static double cost(enum goal goal, const struct measure *measure) {
    const struct footprint *footprint = &measure->footprint;
    double bytes = (double)footprint->bytes + UNWIND_WEIGHT * (double)footprint->unwind;
    return 100 * (goals[goal].bytes * log1p(bytes) + goals[goal].cycles * log1p(measure->cycles));
}

static bool is_no_worse(enum goal goal, const struct measure *new, const struct measure *plain) {
    const struct footprint *now = &new->footprint, *was = &plain->footprint;
    bool is_no_larger =
        now->bytes <= was->bytes && now->bytes + now->unwind <= was->bytes + was->unwind &&
        now->bytes + now->unwind + now->zeroed <= was->bytes + was->unwind + was->zeroed;
    return new->cycles <= plain->cycles && (is_no_larger || goals[goal].may_grow);
}

static enum goal present_goal(const struct search *search) {
    return search->loan_at ? GOAL_SIZE : search->workshop.job->goal;
}

// The user's own -mllvm options stand.
static bool overrides_user(const char *options) {
    for (; options; options = strchr(options + 1, ' '))
        if (compiler_option_is_set(options + (*options == ' '))) return true;
    return false;
}

static bool suits(const struct action *action, const struct job *job, enum goal goal) {
    return (action->goals >> goal & 1) && (action->families >> job->family & 1) &&
           (job->source.length || !action_restarts(action)) &&
           !(action->moves_code && job->traits.pins_code) &&
           (!action->speeds_up || job->traits.warm[action->speeds_up].length) &&
           !(job->ends_as_ir && action->codegen) && !overrides_user(action->options) &&
           !overrides_user(action->codegen);
}

static bool affords_restart(const struct search *search) {
    const struct outcome *outcome = search->outcome;
    if (outcome->plain.footprint.bytes < LARGE_BYTES || outcome->trials.count >= DEFAULT_BUDGET)
        return true;
    size_t restarts = 0;
    ARRAY_EACH (trial, &outcome->trials)
        restarts += action_restarts(&search->workshop.job->table->items[trial->action]);
    return restarts < MOST_EARLY_RESTARTS;
}

static size_t allow_untried(const struct search *search, bool *allowed) {
    const struct job *job = search->workshop.job;
    struct arena arena = {0};
    struct recipe recipe;
    size_t count = 0;
    bool may_restart = affords_restart(search);
    if (search->best.plan.count < LONGEST_PLAN &&
        plan_spell(&search->best.plan, job, &arena, &recipe)) {
        for (size_t at = 0; at < job->table->count; at++) {
            const struct action *action = &job->table->items[at];
            allowed[at] = !search->history.tried[at] && suits(action, job, present_goal(search)) &&
                          (may_restart || !action_restarts(action)) &&
                          !action_is_in_effect(action, &recipe);
            count += allowed[at];
        }
    }
    arena_release(&arena);
    return count;
}

// Once all have been tried, those that came close get another round, if this one brought anything.
static bool allow(struct search *search, bool *allowed) {
    if (allow_untried(search, allowed)) return true;
    if (!search->improved) return false;
    struct history *history = &search->history;
    for (size_t at = 0; at < MOST_ACTIONS; at++) {
        if (history->gains[at] == 0 || history->gains[at] < -HOPELESS_PERCENT) continue;
        history->tried[at] = false;
        history->gains[at] = 0;
    }
    search->improved = false;
    return allow_untried(search, allowed) != 0;
}

static double gain_of(const struct search *search, const struct measure *new) {
    const struct measure *old = &search->best.measure;
    double gain = cost(present_goal(search), old) - cost(present_goal(search), new);
    if (!search->loan_at) return gain;
    return gain + CYCLES_WEIGHT_IN_DEBT * 100 * (log1p(old->cycles) - log1p(new->cycles));
}

static bool is_worth_keeping(const struct search *search, const struct measure *new, double gain) {
    enum goal goal = search->workshop.job->goal;
    const struct measure *plain = &search->outcome->plain;
    if (gain <= 0 || new->cycles > plain->cycles) return false;
    if (search->loan_at) return cost(goal, new) < cost(goal, &search->before_loan.measure);
    return is_no_worse(goal, new, plain) ||
           (goal == GOAL_BALANCED && gain >= LEAST_GAIN_FOR_A_LOAN &&
            100 * new->footprint.bytes <= (100 + LARGEST_LOAN_PERCENT) * plain->footprint.bytes);
}

// Takes the candidate over.
static void keep(struct search *search, const struct candidate *candidate) {
    const struct outcome *outcome = search->outcome;
    bool owes = !is_no_worse(search->workshop.job->goal, &candidate->measure, &outcome->plain);
    if (owes && !search->loan_at) {
        search->before_loan = search->best;
        search->loan_at = outcome->trials.count + 1;
    } else {
        candidate_free(&search->best);
    }
    if (!owes && search->loan_at) {
        candidate_free(&search->before_loan);
        search->loan_at = 0;
    }
    search->best = *candidate;
    search->improved = true;
}

static struct trial try_action(struct search *search, uint8_t action) {
    struct history *history = &search->history;
    struct trial trial = {.action = action};
    struct candidate candidate;
    struct error fault;
    history->tried[action] = true;
    history->reward = 0;
    if (!candidate_extend(&search->workshop, &search->best, action, &candidate, &fault) ||
        (candidate.code.length &&
         !object_stands_in(&candidate.code, &search->plain_code, &fault))) {
        snprintf(trial.fault, sizeof trial.fault, "%s", fault.message);
        candidate_free(&candidate);
        return trial;
    }
    double gain = gain_of(search, &candidate.measure);
    history->gains[action] = (float)gain;
    trial.measure = candidate.measure;
    trial.kept = is_worth_keeping(search, &candidate.measure, gain);
    if (trial.kept) {
        keep(search, &candidate);
        history->reward = (float)gain;
    } else {
        candidate_free(&candidate);
    }
    return trial;
}

static void give_up_loan(struct search *search) {
    candidate_free(&search->best);
    search->best = search->before_loan;
    for (size_t at = search->loan_at - 1; at < search->outcome->trials.count; at++)
        search->outcome->trials.items[at].kept = false;
    search->loan_at = 0;
}

static bool explore(struct search *search, struct error *error) {
    const struct job *job = search->workshop.job;
    bool is_huge = search->outcome->plain.footprint.bytes >= HUGE_BYTES;
    unsigned budget = is_huge ? job->huge_budget : job->budget;
    // A module with no code, such as a table or an empty file, is not worth loading a model for.
    if (!budget || search->best.portrait.functions == 0) return true;
    if (!policy_open(&search->policy, job, error)) return false;
    bool allowed[MOST_ACTIONS], going = true;
    while (going && search->outcome->trials.count < budget && allow(search, allowed)) {
        size_t action;
        going = policy_choose(&search->policy, job, present_goal(search), &search->best,
                              &search->history, allowed, &action, error) &&
                (ARRAY_PUSH(&search->outcome->trials, try_action(search, (uint8_t)action)) ||
                 FAIL_NO_MEMORY(error));
        if (search->loan_at &&
            search->outcome->trials.count >= search->loan_at + CANDIDATES_TO_REPAY)
            give_up_loan(search);
    }
    if (search->loan_at) give_up_loan(search);
    policy_close(&search->policy);
    return going;
}

static enum search_status search_afresh(struct search *search, struct error *error) {
    struct outcome *outcome = search->outcome;
    if (!candidate_plain(&search->workshop, &search->best, error)) return SEARCH_NO_BASELINE;
    outcome->plain = search->best.measure;
    text_add_bytes(&search->plain_code, search->best.code.bytes, search->best.code.length);
    bool explored = (!search->plain_code.failed || FAIL_NO_MEMORY(error)) && explore(search, error);
    outcome->plan = search->best.plan;
    outcome->best = search->best.measure;
    outcome->code = search->best.code;
    text_free(&search->best.bitcode);
    text_free(&search->plain_code);
    return explored ? SEARCH_DONE : SEARCH_FAILED;
}

enum search_status search_run(const struct job *job, struct outcome *outcome, struct error *error) {
    struct outcome_key key;
    bool is_cacheable = outcome_cache_key(job, &key);
    if (is_cacheable && outcome_cache_find(&key, outcome)) return SEARCH_DONE;

    struct kernhone_error fault;
    struct kernhone_vocabulary *vocabulary = kernhone_vocabulary__open(NULL, &fault);
    if (!vocabulary) {
        error_set(error, "%s", fault.message);
        return SEARCH_FAILED;
    }
    struct search search = {.workshop = {job, vocabulary}, .outcome = outcome};
    enum search_status status = search_afresh(&search, error);
    kernhone_vocabulary__free(vocabulary);
    if (status == SEARCH_DONE && is_cacheable) outcome_cache_store(&key, outcome);
    return status;
}

void outcome_free(struct outcome *outcome) {
    ARRAY_FREE(&outcome->trials);
    text_free(&outcome->code);
}
