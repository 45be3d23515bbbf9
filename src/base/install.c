#include "base/install.h"

#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

char *install_library_path(struct arena *arena, const char *name, struct error *error) {
    char prefix[PATH_MAX];
    if (!realpath("/proc/self/exe", prefix)) {
        error_set_errno(error, "cannot tell where Kernhone is installed, from /proc/self/exe");
        return NULL;
    }
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(prefix, '/');
        if (slash) *slash = '\0';
    }
    char *path = arena_format(arena, "%s/lib/kernhone%s%s", prefix, *name ? "/" : "", name);
    if (!path) error_set(error, "out of memory");
    return path;
}

static const char *home_folder(void) {
    const char *home = getenv("HOME");
    if (home && home[0] == '/') return home;
    const struct passwd *user = getpwuid(getuid());
    return user ? user->pw_dir : "";
}

char *install_cache_folder(struct arena *arena, const char *name, struct error *error) {
    // The XDG specification says to ignore a relative path.
    const char *cache = getenv("XDG_CACHE_HOME");
    char *path = cache && cache[0] == '/'
                     ? arena_format(arena, "%s/kernhone/%s", cache, name)
                     : arena_format(arena, "%s/.cache/kernhone/%s", home_folder(), name);
    if (!path) {
        error_set(error, "out of memory");
        return NULL;
    }
    if (folder_make(path, error)) return path;
    error_set(error, "%s. Set XDG_CACHE_HOME to a folder that you can write to", error->message);
    return NULL;
}
