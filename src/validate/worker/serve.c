// A worker's main loop. Usage: WORKER RUNNER ARCH WATCHES
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/file.h"
#include "validate/worker/backend.h"

typedef ARRAY(struct heat_span) span_list;

// Memory of the worker's own, on the device.
struct buffer {
    uint64_t address, size;
};

static struct {
    char **words;
    void *window;
    bool is_open;
    struct text prepared; // what `launch` points into
    struct prepared_launch launch;
    span_list mapped, remembered;
    struct buffer marks, copies;
} worker;

struct exchange {
    struct message request, answer;
    struct text given, said;
    struct error error;
};

bool prepared_launch_agrees(const struct prepared_launch *launch, size_t index, size_t offset,
                            size_t size, struct error *error) {
    bool agrees = index < launch->parameter_count ? launch->parameters[index].offset == offset &&
                                                        launch->parameters[index].size == size
                                                  : !size;
    return agrees ||
           FAIL(error,
                "its parameter %zu is not as in the captured launch. For a kernel that takes other "
                "arguments, use kernhone validate",
                index);
}

static const struct heat_span *spans_of(const struct exchange *exchange, size_t *count) {
    *count = exchange->given.length / sizeof(struct heat_span);
    return (const void *)exchange->given.bytes;
}

static bool renew(struct buffer *buffer, uint64_t size, struct error *error) {
    backend_free(buffer->address, buffer->size);
    *buffer = (struct buffer){.size = size};
    return !size || backend_allocate(&buffer->address, size, error);
}

static bool free_buffers(struct error *error) {
    return renew(&worker.marks, 0, error) && renew(&worker.copies, 0, error);
}

// The addresses are set aside before a runtime or the emulator starts, or those might take them.
// But NVIDIA's driver never grants addresses that were in use when it started.
static enum answer reserve(struct exchange *exchange) {
    size_t count;
    const struct heat_span *spans = spans_of(exchange, &count);
    enum runner runner = (enum runner)strtol(worker.words[1], NULL, 10);
    if (worker.is_open &&
        (!free_buffers(&exchange->error) || !backend_place(NULL, 0, NULL, 0, &exchange->error)))
        return ANSWER_FAILED;
    for (size_t at = 0; !worker.is_open && at < count; at++) {
        void *base = (void *)(uintptr_t)spans[at].base;
        if (mmap(base, spans[at].size, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != base)
            return ANSWER_TAKEN;
        if (runner == RUNNER_CUDA) munmap(base, spans[at].size);
    }
    if (!worker.is_open && !backend_open(runner, worker.words[2], *worker.words[3] == '1',
                                         worker.window, &exchange->error))
        return ANSWER_FAILED;
    worker.is_open = true;
    return backend_reserve(spans, count) ? ANSWER_DONE : ANSWER_TAKEN;
}

static bool place(struct exchange *exchange) {
    size_t count;
    const struct heat_span *memories = spans_of(exchange, &count);
    span_list *mapped = &worker.mapped;
    mapped->count = 0;
    for (const struct heat_span *memory = memories; memory < memories + count; memory++) {
        uint64_t base = memory->base & -(uint64_t)GRANULE_BYTES;
        uint64_t end = (memory->base + memory->size + GRANULE_BYTES - 1) & -(uint64_t)GRANULE_BYTES;
        struct heat_span *last = mapped->count ? &mapped->items[mapped->count - 1] : NULL;
        if (last && base < last->base + last->size)
            last->size = end - last->base;
        else if (!ARRAY_PUSH(mapped, (struct heat_span){base, end - base, 1}))
            return FAIL_NO_MEMORY(&exchange->error);
    }
    return free_buffers(&exchange->error) &&
           backend_place(memories, count, mapped->items, mapped->count, &exchange->error);
}

static bool prepare(struct exchange *exchange) {
    text_free(&worker.prepared);
    worker.prepared = exchange->given;
    exchange->given = (struct text){0};
    struct preparation *head = (void *)worker.prepared.bytes;
    struct parameter_place *parameters = (void *)(head + 1);
    char *arguments = (char *)(parameters + head->parameter_count);
    worker.launch = (struct prepared_launch){head->shape, arguments + head->argument_bytes,
                                             parameters, head->parameter_count, arguments};
    return backend_prepare(&worker.launch, &exchange->error);
}

// One buffer holds the footprint, its two lists, and the marks.
static enum answer watch(struct exchange *exchange) {
    struct error *error = &exchange->error;
    size_t count, mapped_bytes = worker.mapped.count * sizeof(struct heat_span);
    const struct heat_span *memories = spans_of(exchange, &count);
    struct footprint footprint = {.memory_count = (uint32_t)count,
                                  .mapped_count = (uint32_t)worker.mapped.count};
    uint64_t mapped_at = sizeof footprint + exchange->given.length;
    uint64_t marks_at = mapped_at + mapped_bytes;
    if (!renew(&worker.marks, marks_at + exchange->request.size, error)) return ANSWER_FAILED;
    uint64_t base = worker.marks.address;
    footprint.memories = (void *)(uintptr_t)(base + sizeof footprint);
    footprint.mapped = (void *)(uintptr_t)(base + mapped_at);
    footprint.marks = (void *)(uintptr_t)(base + marks_at);
    if (!backend_copy(base, (uintptr_t)&footprint, sizeof footprint, error) ||
        !backend_copy(base + sizeof footprint, (uintptr_t)memories, exchange->given.length,
                      error) ||
        !backend_copy(base + mapped_at, (uintptr_t)worker.mapped.items, mapped_bytes, error))
        return ANSWER_FAILED;
    struct watched watched = {0};
    if (!backend_launch(base, false, &watched, error)) return ANSWER_FAULTED;
    if (!backend_copy((uintptr_t)&footprint, base, sizeof footprint, error)) return ANSWER_FAILED;
    watched.stray_write = footprint.stray_write;
    exchange->answer.address = base + marks_at;
    text_add_bytes(&exchange->said, &watched, sizeof watched);
    return ANSWER_DONE;
}

static bool copy_remembered(bool back, struct error *error) {
    uint64_t copy = worker.copies.address;
    ARRAY_EACH (span, &worker.remembered) {
        if (!backend_copy(back ? span->base : copy, back ? copy : span->base, span->size, error))
            return false;
        copy += (span->size + 255) / 256 * 256;
    }
    return true;
}

static bool remember(struct exchange *exchange) {
    size_t count;
    const struct heat_span *spans = spans_of(exchange, &count);
    uint64_t size = 0;
    worker.remembered.count = 0;
    for (size_t at = 0; at < count; at++) {
        size += (spans[at].size + 255) / 256 * 256;
        if (!ARRAY_PUSH(&worker.remembered, spans[at])) return FAIL_NO_MEMORY(&exchange->error);
    }
    return renew(&worker.copies, size, &exchange->error) &&
           copy_remembered(false, &exchange->error);
}

static enum answer done_if(bool done, enum answer otherwise) {
    return done ? ANSWER_DONE : otherwise;
}

static enum answer serve(struct exchange *exchange) {
    const struct message *request = &exchange->request;
    struct message *answer = &exchange->answer;
    struct error *error = &exchange->error;
    uint64_t window = (uintptr_t)worker.window;
    switch ((enum request)request->kind) {
    case REQUEST_RESERVE: return reserve(exchange);
    case REQUEST_LOAD:
        return done_if(
            backend_load(exchange->given.bytes, exchange->given.length, &exchange->said, error),
            ANSWER_FAULTED);
    case REQUEST_PREPARE: return done_if(prepare(exchange), ANSWER_FAULTED);
    case REQUEST_PLACE: return done_if(place(exchange), ANSWER_FAILED);
    case REQUEST_VARIABLE:
        if (!backend_variable(text_string(&exchange->given), &answer->address, &answer->size))
            answer->address = answer->size = 0;
        return ANSWER_DONE;
    case REQUEST_WRITE:
        return done_if(backend_copy(request->address, window, request->size, error), ANSWER_FAILED);
    case REQUEST_READ:
        return done_if(backend_copy(window, request->address, request->size, error), ANSWER_FAILED);
    case REQUEST_LAUNCH:
        return done_if(backend_launch(0, request->size, NULL, error), ANSWER_FAULTED);
    case REQUEST_WATCH: return watch(exchange);
    case REQUEST_REMEMBER: return done_if(remember(exchange), ANSWER_FAILED);
    case REQUEST_TIME:
        if (!copy_remembered(true, error)) return ANSWER_FAILED;
        return done_if(backend_time(&answer->size, error), ANSWER_FAULTED);
    }
    return ANSWER_FAILED;
}

static bool receive(struct exchange *exchange) {
    if (recv(SOCKET_DESCRIPTOR, &exchange->request, sizeof exchange->request, MSG_WAITALL) !=
        sizeof exchange->request)
        return false;
    char buffer[1 << 16];
    for (uint64_t left = exchange->request.payload_size; left;) {
        ssize_t got = recv(SOCKET_DESCRIPTOR, buffer, LEAST(left, sizeof buffer), 0);
        if (got <= 0) return false;
        text_add_bytes(&exchange->given, buffer, (size_t)got);
        left -= (uint64_t)got;
    }
    return !exchange->given.failed;
}

int main(int count, char **words) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); // or a kernel that never ends would outlive Kernhone
    worker.words = words;
    worker.window =
        mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, WINDOW_DESCRIPTOR, 0);
    if (count != 4 || worker.window == MAP_FAILED) return 2;
    for (bool going = true; going;) {
        struct exchange exchange = {0};
        if ((going = receive(&exchange))) {
            exchange.answer.kind = serve(&exchange);
            if (exchange.answer.kind != ANSWER_DONE) {
                text_clear(&exchange.said);
                text_add(&exchange.said, exchange.error.message);
            }
            exchange.answer.payload_size = exchange.said.length;
            going = file_write_all(SOCKET_DESCRIPTOR, &exchange.answer, sizeof exchange.answer) &&
                    file_write_all(SOCKET_DESCRIPTOR, exchange.said.bytes, exchange.said.length);
        }
        text_free(&exchange.given);
        text_free(&exchange.said);
    }
    return 0;
}
