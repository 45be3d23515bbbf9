#include "base/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

char *path_join(struct arena *arena, const char *folder, const char *name) {
    if (name[0] == '/' || !folder || !*folder) return arena_string(arena, name);
    return arena_format(arena, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

char *path_absolute(struct arena *arena, const char *path) {
    char *current = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *joined = path_join(arena, current, path);
    free(current);
    for (char *dot; joined && (dot = strstr(joined, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    return joined;
}

char *path_folder(struct arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash) return arena_string(arena, ".");
    return arena_copy(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_program(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *path_find_program(struct arena *arena, const char *name) {
    if (strchr(name, '/')) return is_program(name) ? arena_string(arena, name) : NULL;
    const char *folders = getenv("PATH");
    if (!folders) folders = "/usr/local/bin:/usr/bin:/bin";
    for (;;) {
        int length = (int)strcspn(folders, ":");
        char *path =
            arena_format(arena, "%.*s/%s", length ? length : 1, length ? folders : ".", name);
        if (!path || is_program(path)) return path;
        if (!folders[length]) return NULL;
        folders += length + 1;
    }
}

bool path_is_vendor_header(const char *path) {
    static const char *const folders[] = {
        "/usr/include/",      "/include/c++/",       "/lib/clang/",   "/local/cuda/",
        "/cuda/bin/../",      "-linux/include/",     "/local/cuda-",  "/nvidia/cu1",
        "/nvidia/cuda_",      "/include/cccl/",      "/include/cub/", "/include/thrust/",
        "/include/cuda/std/", "/include/crt/",       "/opt/rocm",     "/include/hip/",
        "/triton/language/",  "/_inductor/runtime/",
    };
    for (size_t at = 0; at < COUNT_OF(folders); at++)
        if (strstr(path, folders[at]) && !strstr(path, "/samples/")) return true;
    return false;
}
