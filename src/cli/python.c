#include "cli/python.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/install.h"
#include "base/path.h"
#include "cli/command.h"

// As -m does, but a user's mcp.py or random.py in the current folder cannot stand in for a module.
static const char run_module[] = "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
                                 "runpy.run_module(sys.argv.pop(1), None, '__main__', True)";

// The interpreter: KERNHONE_PYTHON, else the one of the environment that Kernhone was built beside
// or installed into, else python3 in PATH. NULL, with an error, if there is none.
static const char *python_find(struct arena *arena, struct error *error) {
    const char *chosen = getenv("KERNHONE_PYTHON"), *found = NULL;
    if (chosen && *chosen) {
        found = path_find_program(arena, chosen);
        if (!found) error_set(error, "KERNHONE_PYTHON names %s, which is not a program", chosen);
        return found;
    }
    static const char *const nearby[] = {"../../../.venv/bin/python", "../../bin/python3"};
    for (size_t at = 0; at < COUNT_OF(nearby) && !found; at++) {
        const char *path = install_library_path(arena, nearby[at], error);
        if (path) found = path_find_program(arena, path);
    }
    if (!found) found = path_find_program(arena, "python3");
    if (!found) error_set(error, "this needs Python 3.10 or later: install python3");
    return found;
}

const char *python_find_users(struct arena *arena, struct error *error) {
    const char *chosen = getenv("KERNHONE_PYTHON");
    return (chosen && *chosen ? NULL : path_find_program(arena, "python3"))
               ?: python_find(arena, error);
}

int python_run(struct arena *arena, const char *module, const char *const *words,
               struct error *error) {
    const char *python = python_find(arena, error);
    const char *package = python ? install_library_path(arena, "python", error) : NULL;
    const char *program = package ? install_library_path(arena, "../../bin/kernhone", error) : NULL;
    if (!program) return STATUS_ERROR;

    size_t count = 0;
    while (words[count]) count++;
    const char **line = ARENA_NEW(arena, const char *, count + 5), *old = getenv("PYTHONPATH");
    const char *search = old && *old ? arena_format(arena, "%s:%s", package, old) : package;
    if (line && search && setenv("PYTHONPATH", search, 1) == 0 &&
        setenv("KERNHONE_PROGRAM", program, 1) == 0) {
        line[0] = python;
        line[1] = "-c";
        line[2] = run_module;
        line[3] = module;
        memcpy(line + 4, words, count * sizeof *words);
        execv(python, (char *const *)line);
    }
    error_set_errno(error, "cannot start %s", python);
    return STATUS_ERROR;
}
