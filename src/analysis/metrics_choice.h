// Which metrics the user asked for, and which counters those need.
#ifndef KERNHONE_ANALYSIS_METRICS_CHOICE_H
#define KERNHONE_ANALYSIS_METRICS_CHOICE_H

#include "analysis/metrics_table.h"
#include "base/arena.h"
#include "base/array.h"

// The run's fact that keeps the choice: names of metrics and of vendors' counters, with commas.
#define METRICS_FACT "--metrics"

typedef ARRAY(const char *) name_list;

// These add to `names` what is not there yet. New strings live in the arena. False when memory
// runs out.

// The words of a list that has commas or spaces between them.
bool names_add_words(name_list *names, const char *list, struct arena *arena);
bool names_add_profile(name_list *names, enum profile_bit profile);

// The counters that these chips must record for the metrics, the verdict, and the roofline if the
// operation rate is among them. No metrics stand for the default profile.
bool names_add_counters(name_list *names, const name_list *chosen, enum family family,
                        struct arena *arena);

bool names_have(const name_list *names, const char *name);
// With commas between. NULL when memory runs out.
char *names_join(const name_list *names, struct arena *arena);

// Whether the choice brings the roofline with it.
bool metrics_want_roofline(const name_list *chosen);

#endif
