#ifndef KERNHONE_CLI_HOTSPOTS_H
#define KERNHONE_CLI_HOTSPOTS_H

#include "base/arena.h"
#include "base/text.h"

// For `doctor`: whether `hotspots` can work here. If so, `found` says what it can see.
bool hotspots_check(struct arena *arena, struct text *found, struct error *error);

#endif
