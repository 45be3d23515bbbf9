// Gets collectors into a program, and explains why none spoke.
#ifndef KERNHONE_CLI_COLLECTORS_H
#define KERNHONE_CLI_COLLECTORS_H

#include "cli/target.h"
#include "collect/filter.h"
#include "collect/order.h"

// The variables that make a program record into the spool, ending with NULL.
const char *const *collectors_environment(struct arena *arena, const struct target *target,
                                          const struct order *order,
                                          const struct filter_words *filters,
                                          const char *spool_folder, struct error *error);

// Whether the NVIDIA collector is there and loads. NVIDIA's driver would not say so.
bool collectors_check_nvidia(struct arena *arena, enum subject subject, struct error *error);

// Sets the error for a program that recorded no kernel. `announced`: a collector did start in it.
void collectors_explain_silence(struct arena *arena, const struct target *target,
                                const struct order *order, bool announced, struct error *error);

#endif
