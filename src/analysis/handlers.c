#include "analysis/handlers.h"

#include <dlfcn.h>
#include <kernhone/handler.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/findings.h"
#include "base/hash.h"
#include "base/path.h"

_Static_assert((int)KERNHONE_SHARED == SPACE_SHARED && (int)KERNHONE_LOCAL == SPACE_LOCAL &&
                   (int)KERNHONE_STORE == ACCESS_STORE && (int)KERNHONE_ATOMIC == ACCESS_ATOMIC,
               "the public numbers are the model's");

struct handler {
    struct kernhone_report report; // first, so that the calls through it find the rest
    struct handlers *all;
    const struct kernhone_handler *calls;
    const char *path;
    void *state;
    json_t *results;
    bool is_running;
};

struct site {
    struct kernhone_site shown; // likewise
    const struct place *place;
};

static void fail(struct handler *handler, const char *why) {
    if (!handler->all->failed)
        error_set(&handler->all->error, "the handler %s failed: %s", handler->path,
                  *why ? why : "it gave no reason");
    handler->all->failed = true;
}

static void fail_with(struct handler *handler, struct kernhone_error *error) {
    error->message[sizeof error->message - 1] = '\0';
    fail(handler, error->message);
}

// Whole numbers are shown without a point.
static json_t *number(double value) {
    return !isfinite(value) ? json_null()
           : fabs(value) <= 0x1p53 && value == (double)(json_int_t)value
               ? json_integer((json_int_t)value)
               : json_real(value);
}

static json_t *new_finding(struct handler *handler, const struct kernhone_finding *given) {
    const struct place *place = given->site ? ((const struct site *)given->site)->place : NULL;
    json_t *finding = finding_describe(&(struct finding){
        .kind = given->kind,
        .file = place ? place->file : NULL,
        .line = place ? place->line : 0,
        .cost = json_integer(0),
        .unit = given->unit ? given->unit : "",
        .message = given->message,
        .advice = given->advice ? given->advice : "",
    });
    document_put_text(finding, "handler", handler->path);
    if (!place) return finding;
    json_object_update_missing_new(finding, place_describe(place));
    document_put_text(finding, "source",
                      sources_line(&handler->all->sources, place->file, place->line));
    return finding;
}

static void add_finding(struct kernhone_report *report, const struct kernhone_finding *given) {
    struct handler *handler = (struct handler *)report;
    struct handlers *all = handler->all;
    if (!all->findings) fail(handler, "it added a finding outside a launch");
    if (!given->kind || !given->message || !isfinite(given->cost))
        fail(handler, "a finding needs a kind, a message and a finite cost");
    if (all->failed) return;
    const void *owners[] = {handler, all->entry, given->site};
    uint64_t key = hash_string(hash_bytes(0, owners, sizeof owners), given->kind);
    json_t *finding = map_get(&all->known, key);
    if (!finding && (!(finding = document_append(all->findings, new_finding(handler, given))) ||
                     !map_put(&all->known, key, finding))) {
        fail(handler, "out of memory");
        return;
    }
    json_t *cost = json_object_get(finding, "cost");
    double sum = document_get_real(cost, "value") + given->cost;
    if (isfinite(sum)) document_put(cost, "value", number(sum));
}

static void set_result(struct kernhone_report *report, const char *name, json_t *value) {
    struct handler *handler = (struct handler *)report;
    if (!name || json_object_set(handler->results, name, value) != 0)
        fail(handler, "a result needs a name in UTF-8");
    json_decref(value);
}

static void set_number(struct kernhone_report *report, const char *name, double value) {
    set_result(report, name, number(value));
}

static void set_text(struct kernhone_report *report, const char *name, const char *value) {
    set_result(report, name, document_text(value));
}

static void divert_stdout(struct handlers *handlers) {
    fflush(stdout);
    handlers->kept_stdout = handlers->spares_stdout ? dup(STDOUT_FILENO) : -1;
    if (handlers->kept_stdout >= 0) dup2(STDERR_FILENO, STDOUT_FILENO);
}

static void restore_stdout(struct handlers *handlers) {
    fflush(stdout);
    if (handlers->kept_stdout < 0) return;
    dup2(handlers->kept_stdout, STDOUT_FILENO);
    close(handlers->kept_stdout);
}

// The library stays loaded, since it may have left threads or exit functions behind.
static bool find_calls(struct handler *handler, struct error *error) {
    // dlopen would look for a bare name among the system's libraries.
    const char *absolute = path_absolute(&handler->all->arena, handler->path);
    if (!absolute) return FAIL_NO_MEMORY(error);
    void *library = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
    if (!library) return FAIL_USAGE(error, "--handler needs a shared library: %s", dlerror());
    if (!(handler->calls = dlsym(library, "kernhone_handler")))
        return FAIL_USAGE(
            error,
            "%s defines no kernhone_handler. Include <kernhone/handler.h>, and define "
            "`const struct kernhone_handler kernhone_handler`",
            handler->path);
    uint32_t version = handler->calls->version;
    if (!version)
        return FAIL_USAGE(error, "%s has no version. Set .version = KERNHONE_HANDLER_VERSION",
                          handler->path);
    return version <= KERNHONE_HANDLER_VERSION ||
           FAIL_USAGE(error,
                      "%s was built for version %u of the handlers' interface, and this Kernhone "
                      "knows up to %d. Upgrade Kernhone, or rebuild the handler",
                      handler->path, version, KERNHONE_HANDLER_VERSION);
}

static bool start(struct handler *handler, const char *argument, struct error *error) {
    if (!find_calls(handler, error)) return false;
    struct kernhone_error why = {0};
    handler->is_running = !handler->calls->start ||
                          handler->calls->start(&handler->state, &handler->report, argument, &why);
    if (!handler->is_running) fail_with(handler, &why);
    if (handler->all->failed) *error = handler->all->error;
    return !handler->all->failed;
}

bool handlers_load(struct handlers *handlers, const char *path, const char *argument,
                   struct error *error) {
    struct handler *handler = ARENA_NEW(&handlers->arena, struct handler, 1);
    if (!handler || !ARRAY_PUSH(&handlers->loaded, handler)) return FAIL_NO_MEMORY(error);
    *handler = (struct handler){.report = {add_finding, set_number, set_text},
                                .all = handlers,
                                .path = path,
                                .results = json_object()};
    divert_stdout(handlers);
    bool started = start(handler, argument, error);
    restore_stdout(handlers);
    return started;
}

void handlers_begin(struct handlers *handlers, struct run *run) {
    handlers->sources.run = run;
    divert_stdout(handlers);
}

static void tell_of_launch(struct handlers *handlers, const struct log *log, uint64_t left_out,
                           bool ends) {
    const struct run_kernel *kernel = log->launch.entry->kernel;
    struct kernhone_launch launch = {
        .kernel = kernel->name,
        .arch = kernel->arch_name ? kernel->arch_name : "",
        .process = log->launch.process,
        .number = log->launch.number,
        .wave_size = kernel->arch->rules.wave_size,
        .left_out = left_out,
    };
    memcpy(launch.grid, log->launch.grid, sizeof launch.grid);
    memcpy(launch.block, log->launch.block, sizeof launch.block);
    ARRAY_EACH (each, &handlers->loaded) {
        struct handler *handler = *each;
        struct kernhone_error why = {0};
        __auto_type call = ends ? handler->calls->end_launch : handler->calls->begin_launch;
        if (call && !handlers->failed && !call(handler->state, &launch, &why))
            fail_with(handler, &why);
    }
}

void handlers_begin_launch(struct handlers *handlers, const struct log *log, uint64_t left_out,
                           json_t *findings) {
    handlers->entry = log->launch.entry;
    handlers->findings = findings;
    tell_of_launch(handlers, log, left_out, false);
}

void handlers_end_launch(struct handlers *handlers, const struct log *log, uint64_t left_out) {
    tell_of_launch(handlers, log, left_out, true);
    handlers->findings = NULL;
}

static const struct kernhone_site *site_of(struct handlers *handlers, const struct place *place) {
    struct site *site = map_get(&handlers->sites, (uintptr_t)place);
    if (site) return &site->shown;
    site = ARENA_NEW(&handlers->arena, struct site, 1);
    if (!site || !map_put(&handlers->sites, (uintptr_t)place, site)) return NULL;
    *site = (struct site){{place->file, place->line, place->column, place->kind.space,
                           place->kind.access, place->kind.bytes},
                          place};
    return &site->shown;
}

void handlers_request(struct handlers *handlers, const struct log *log) {
    if (!handlers->loaded.count) return;
    const struct logged_request *logged = &log->request;
    bool is_placed = logged->unit != UNKNOWN_UNIT;
    struct unit unit = unit_of(logged->unit);
    struct kernhone_request request = {
        .site = site_of(handlers, log->place),
        .lane_mask = logged->lane_mask,
        .addresses = logged->addresses,
        .block = {logged->block[0], logged->block[1], logged->block[2]},
        .wave = logged->wave,
        .time_ns = logged->time,
        .die = is_placed ? (int32_t)unit.die : -1,
        .engine = is_placed ? (int32_t)unit.engine : -1,
        .compute_unit = is_placed ? (int32_t)unit.compute_unit : -1,
    };
    ARRAY_EACH (each, &handlers->loaded) {
        struct handler *handler = *each;
        struct kernhone_error why;
        why.message[0] = '\0';
        if (!request.site) fail(handler, "out of memory");
        if (handler->calls->request && !handlers->failed &&
            !handler->calls->request(handler->state, &request, &why))
            fail_with(handler, &why);
    }
}

static void stop(struct handler *handler) {
    if (handler->is_running && handler->calls->finish) handler->calls->finish(handler->state);
    handler->is_running = false;
}

json_t *handlers_finish(struct handlers *handlers) {
    json_t *list = json_array();
    ARRAY_EACH (handler, &handlers->loaded) {
        stop(*handler);
        json_t *item = document_append(list, json_object());
        document_put_text(item, "path", (*handler)->path);
        document_put(item, "results", json_incref((*handler)->results));
    }
    restore_stdout(handlers);
    return list;
}

void handlers_free(struct handlers *handlers) {
    divert_stdout(handlers);
    ARRAY_EACH (handler, &handlers->loaded) {
        stop(*handler);
        json_decref((*handler)->results);
    }
    restore_stdout(handlers);
    ARRAY_FREE(&handlers->loaded);
    map_free(&handlers->sites);
    map_free(&handlers->known);
    sources_free(&handlers->sources);
    arena_release(&handlers->arena);
}
