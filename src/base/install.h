// Where Kernhone's own files are. The tree is the same when built and when installed, and can be
// moved: bin/kernhone finds lib/kernhone/ from its own place.
#ifndef KERNHONE_BASE_INSTALL_H
#define KERNHONE_BASE_INSTALL_H

#include "base/arena.h"
#include "base/error.h"

// The absolute path of `name` under lib/kernhone/, whether or not it exists. For programs in bin/.
char *install_library_path(struct arena *arena, const char *name, struct error *error);

// The folder `name` in the user's cache (XDG_CACHE_HOME/kernhone), made if need be.
char *install_cache_folder(struct arena *arena, const char *name, struct error *error);

#endif
