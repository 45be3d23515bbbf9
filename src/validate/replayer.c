#include "validate/replayer.h"

#include <string.h>

#include "base/demangle.h"
#include "base/file.h"
#include "base/install.h"
#include "validate/types/declaration.h"

// NVIDIA's driver hands out addresses in blocks of this size.
enum { RESERVED_BYTES = 32 << 20 };
// A new process has its libraries elsewhere, so addresses that one has taken are free in the next.
enum { MOST_STARTS = 10 };

typedef ARRAY(struct heat_span) span_list;

struct call {
    struct message message; // the request, and then the answer
    const void *payload;
    double seconds;
    struct text *said;
};

static bool fail_as(struct replayer *replayer, enum trouble trouble) {
    replayer->trouble = trouble;
    return false;
}

static bool send_request(struct peer *peer, const struct call *call, struct error *error) {
    peer_allow(peer, call->seconds);
    return peer_send(peer, &call->message, sizeof call->message, error) &&
           peer_send(peer, call->payload, call->message.payload_size, error);
}

// After a fault, a GPU's context is spoilt.
static bool take_answer(struct replayer *replayer, struct call *call, struct error *error) {
    struct peer *peer = &replayer->peer;
    bool runs_kernel = call->message.kind == REQUEST_LAUNCH ||
                       call->message.kind == REQUEST_WATCH || call->message.kind == REQUEST_TIME;
    struct text own = {0}, *said = call->said ?: &own;
    bool heard = peer_receive(peer, &call->message, sizeof call->message, error);
    char buffer[4096];
    for (uint64_t left = call->message.payload_size, size; heard && left; left -= size)
        if ((heard = peer_receive(peer, buffer, size = LEAST(left, sizeof buffer), error)))
            text_add_bytes(said, buffer, size);
    bool done = heard && call->message.kind == ANSWER_DONE;
    if (heard && !done) error_set(error, "%s", text_string(said));
    if (!heard && !runs_kernel)
        error_set(error, "the process of its replay failed: %s", error->message);
    text_free(&own);
    if (done) return true;
    peer_stop(peer);
    return fail_as(replayer,
                   heard ? (call->message.kind == ANSWER_FAULTED ? TROUBLE_CRASH : TROUBLE_OWN)
                   : runs_kernel ? peer->trouble
                                 : TROUBLE_OWN);
}

static bool ask(struct replayer *replayer, struct call *call, struct error *error) {
    return send_request(&replayer->peer, call, error) ? take_answer(replayer, call, error)
                                                      : fail_as(replayer, TROUBLE_OWN);
}

static struct call with_spans(enum request request, const span_list *spans) {
    return (struct call){
        .message = {.kind = request, .payload_size = spans->count * sizeof *spans->items},
        .payload = spans->items};
}

// The worker -------------------------------------------------------------------------------------

static int by_base(const void *left, const void *right) {
    return COMPARE(((const struct heat_span *)left)->base, ((const struct heat_span *)right)->base);
}

static bool list_reservations(const struct capture *capture, span_list *spans) {
    ARRAY_EACH (launch, &capture->launches)
        for (uint32_t at = 0; at < launch->memory_count; at++) {
            const struct captured_memory *memory = &launch->memories[at];
            uint64_t base = MOST(memory->base & -(uint64_t)RESERVED_BYTES, GRANULE_BYTES);
            uint64_t end =
                (memory->base + memory->size + RESERVED_BYTES - 1) & -(uint64_t)RESERVED_BYTES;
            if (!memory_is_variable(memory) &&
                !ARRAY_PUSH(spans, (struct heat_span){base, end - base, 0}))
                return false;
        }
    ARRAY_SORT(spans, by_base);
    size_t kept = 0;
    ARRAY_EACH (span, spans) {
        struct heat_span *last = kept ? &spans->items[kept - 1] : NULL;
        if (last && span->base <= last->base + last->size)
            last->size = MOST(last->size, span->base + span->size - last->base);
        else
            spans->items[kept++] = *span;
    }
    spans->count = kept;
    return true;
}

static bool start(struct replayer *replayer, const struct captured_launch *like,
                  struct error *error) {
    struct arena arena = {0};
    const char *program = install_library_path(
        &arena,
        like->runner == RUNNER_EMULATOR ? "kernhone-replay-emulator" : "kernhone-replay-gpu",
        error);
    const char *line[] = {program, (char[]){(char)('0' + like->runner), 0}, like->texts[TEXT_ARCH],
                          replayer->watches ? "1" : "0", NULL};
    replayer->runner = like->runner;
    replayer->unheard = 0;
    bool started = program &&
                   (file_exists(program) ||
                    FAIL(error, "this Kernhone was built without %s; run make build", program)) &&
                   peer_start(&replayer->peer, line, false, error);
    arena_release(&arena);
    return started;
}

// With no capture, the worker only starts, and gives up its memory.
static bool ask_to_reserve(struct replayer *replayer, struct error *error) {
    span_list spans = {0};
    replayer->launch = NULL;
    replayer->code = (struct blob){0};
    bool asked =
        !replayer->capture || list_reservations(replayer->capture, &spans) || FAIL_NO_MEMORY(error);
    struct call call = with_spans(REQUEST_RESERVE, &spans);
    asked = asked && send_request(&replayer->peer, &call, error);
    replayer->unheard++;
    ARRAY_FREE(&spans);
    return asked;
}

static void turn_to(struct replayer *replayer, const struct captured_launch *like,
                    const struct capture *capture, const struct filter *choice) {
    struct error ignored; // replayer_load meets it again
    if (replayer->runner != RUNNER_CUDA || like->runner != RUNNER_CUDA) peer_stop(&replayer->peer);
    replayer->capture = capture;
    replayer->choice = choice;
    if (replayer->peer.id || start(replayer, like, &ignored)) ask_to_reserve(replayer, &ignored);
}

void replays_serve(struct replays *replays, struct replayer *side, const struct capture *capture,
                   const struct filter *choice) {
    const struct captured_launch *like = capture->launches.items;
    side->watches = like->runner == RUNNER_EMULATOR;
    replays->watcher = side->watches ? side : NULL;
    turn_to(side, like, capture, choice);
    if (like->runner != RUNNER_CUDA) return;
    replays->watcher = &replays->patched;
    replays->patched.watches = true;
    turn_to(&replays->patched, like, capture, choice);
    if (replays->expects_candidates && side == &replays->reference)
        turn_to(&replays->candidate, like, NULL, NULL);
}

void replays_release(struct replays *replays, struct replayer *side) {
    struct replayer *released[] = {side, &replays->patched};
    struct error ignored;
    for (size_t at = 0; at < COUNT_OF(released); at++) {
        if (!released[at]) continue;
        released[at]->capture = NULL;
        if (released[at]->runner != RUNNER_CUDA) peer_stop(&released[at]->peer);
        if (released[at]->peer.id) ask_to_reserve(released[at], &ignored);
    }
}

static bool make_ready(struct replayer *replayer, struct error *error) {
    for (int starts = 0; !replayer->peer.id || replayer->unheard;) {
        if (!replayer->peer.id && starts++ == MOST_STARTS)
            return FAIL(error, "the addresses that it used cannot be had in another process. That "
                               "needs the system to "
                               "randomise them, which a debugger turns off");
        if (!replayer->peer.id && (!start(replayer, replayer->capture->launches.items, error) ||
                                   !ask_to_reserve(replayer, error)))
            return false;
        struct call call = {.message.kind = REQUEST_RESERVE};
        replayer->unheard--;
        if (!take_answer(replayer, &call, error) && call.message.kind != ANSWER_TAKEN) return false;
    }
    return true;
}

static void close_replayer(struct replayer *replayer) {
    peer_stop(&replayer->peer);
    text_free(&replayer->kernels);
    ARRAY_FREE(&replayer->placed);
    ARRAY_FREE(&replayer->moves);
}

void replays_close(struct replays *replays) {
    peer_doom(&replays->candidate.peer);
    peer_doom(&replays->patched.peer);
    close_replayer(&replays->reference);
    close_replayer(&replays->candidate);
    close_replayer(&replays->patched);
}

// Loading ----------------------------------------------------------------------------------------

static bool load_code(struct replayer *replayer, const struct blob *code, struct error *error) {
    if (replayer->code.chunks && replayer->code.file == code->file &&
        replayer->code.size == code->size &&
        memcmp(replayer->code.chunks, code->chunks,
               blob_chunk_count(code->size) * sizeof *code->chunks) == 0)
        return true;
    char *bytes = malloc(code->size + 1);
    text_clear(&replayer->kernels);
    struct call call = {.message = {.kind = REQUEST_LOAD, .payload_size = code->size},
                        .payload = bytes,
                        .said = &replayer->kernels};
    bool loaded = (bytes || FAIL_NO_MEMORY(error)) &&
                  blob_read(code, 0, bytes, code->size, error) && ask(replayer, &call, error);
    if (loaded) replayer->code = *code;
    free(bytes);
    return loaded;
}

// Changed code may spell the kernel's symbol otherwise: a `const` is part of it.
static const char *choose_symbol(const struct replayer *replayer, struct arena *arena,
                                 struct error *error) {
    const char *old = replayer->launch->texts[TEXT_SYMBOL], *chosen = NULL;
    const char *base = declaration_base_name(arena, demangle(arena, old) ?: old) ?: old;
    char *rest = arena_string(arena, text_string(&replayer->kernels));
    struct text names = {0};
    size_t matches = 0;
    for (const char *symbol; (symbol = strsep(&rest, "\n")) && *symbol;) {
        if (!replayer->choice && strcmp(symbol, old) == 0) {
            text_free(&names);
            return old;
        }
        const char *name = demangle(arena, symbol) ?: symbol;
        text_format(&names, "\n  %s", name);
        if (replayer->choice ? filter_wants_kernel(replayer->choice, name)
                             : strcmp(declaration_base_name(arena, name) ?: "", base) == 0)
            chosen = symbol, matches++;
    }
    error_set(error, "%s kernel in it %s%s. Pick one of these with --candidate-kernel:%s",
              matches ? "more than one" : "no", replayer->choice ? "matches" : "is called ",
              replayer->choice ? "" : base, text_string(&names));
    bool are_unknown = !names.length && !replayer->choice;
    if (!names.length)
        error_set(error, "its kernels cannot be listed, so --candidate-kernel cannot pick one");
    text_free(&names);
    return are_unknown ? old : matches == 1 ? chosen : NULL;
}

// Moves the pointers to variables, in bytes that start at `address`.
static void translate(const struct replayer *replayer, uint64_t address, char *bytes, size_t size,
                      bool back) {
    uint64_t lowest = UINT64_MAX, highest = 0, word;
    ARRAY_EACH (move, &replayer->moves) {
        lowest = LEAST(lowest, back ? move->to : move->from);
        highest = MOST(highest, (back ? move->to : move->from) + move->size);
    }
    for (size_t at = -address % sizeof word; highest && at + sizeof word <= size;
         at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (word - lowest >= highest - lowest) continue;
        ARRAY_EACH (move, &replayer->moves) {
            uint64_t offset = word - (back ? move->to : move->from);
            if (offset < move->size)
                memcpy(bytes + at, &(uint64_t){(back ? move->from : move->to) + offset},
                       sizeof word);
        }
    }
}

static bool place_variable(struct replayer *replayer, const struct captured_memory *variable,
                           uint64_t *address, struct error *error) {
    struct call call = {
        .message = {.kind = REQUEST_VARIABLE, .payload_size = strlen(variable->symbol)},
        .payload = variable->symbol};
    if (!ask(replayer, &call, error)) return false;
    *address = call.message.size == variable->size ? call.message.address : 0;
    return !*address ||
           ARRAY_PUSH(&replayer->moves, (struct move){variable->base, *address, variable->size}) ||
           FAIL_NO_MEMORY(error);
}

static bool place(struct replayer *replayer, struct error *error) {
    const struct captured_launch *launch = replayer->launch;
    span_list spans = {0};
    replayer->placed.count = replayer->moves.count = 0;
    bool placed = (ARRAY_RESERVE(&replayer->placed, launch->memory_count + 1) &&
                   ARRAY_RESERVE(&spans, launch->memory_count + 1)) ||
                  FAIL_NO_MEMORY(error);
    uint64_t mark = BYTES_IN_A_MARK_WORD;
    for (uint32_t at = 0; placed && at < launch->memory_count; at++) {
        const struct captured_memory *memory = &launch->memories[at];
        struct placed_memory *it = &replayer->placed.items[replayer->placed.count++];
        *it = (struct placed_memory){memory->base, mark};
        mark += (memory->size + BYTES_IN_A_MARK_WORD - 1) & -(uint64_t)BYTES_IN_A_MARK_WORD;
        if (memory_is_variable(memory))
            placed = place_variable(replayer, memory, &it->address, error);
        else
            spans.items[spans.count++] = (struct heat_span){memory->base, memory->size, 0};
    }
    if (placed) replayer->placed.items[launch->memory_count] = (struct placed_memory){0, mark};
    struct call call = with_spans(REQUEST_PLACE, &spans);
    placed = placed && ask(replayer, &call, error);
    ARRAY_FREE(&spans);
    return placed;
}

static bool prepare(struct replayer *replayer, struct error *error) {
    const struct captured_launch *launch = replayer->launch;
    struct arena arena = {0};
    struct text payload = {0};
    const char *symbol = choose_symbol(replayer, &arena, error);
    struct preparation head = {launch->shape, launch->parameter_count, launch->argument_bytes};
    text_add_bytes(&payload, &head, sizeof head);
    text_add_bytes(&payload, launch->parameters,
                   launch->parameter_count * sizeof *launch->parameters);
    size_t arguments_at = payload.length;
    text_add_bytes(&payload, launch->arguments, launch->argument_bytes);
    text_add(&payload, symbol ?: "");
    if (!payload.failed)
        translate(replayer, 0, payload.bytes + arguments_at, launch->argument_bytes, false);
    struct call call = {.message = {.kind = REQUEST_PREPARE, .payload_size = payload.length},
                        .payload = payload.bytes};
    bool prepared = (symbol || fail_as(replayer, TROUBLE_CRASH)) &&
                    (!payload.failed || FAIL_NO_MEMORY(error)) && ask(replayer, &call, error);
    text_free(&payload);
    arena_release(&arena);
    return prepared;
}

bool replayer_load(struct replayer *replayer, const struct captured_launch *launch,
                   struct error *error) {
    replayer->trouble = TROUBLE_OWN;
    if (replayer->peer.id && replayer->launch == launch) return true;
    if (!make_ready(replayer, error)) return false;
    replayer->launch = launch;
    if (load_code(replayer, &launch->code, error) && place(replayer, error) &&
        prepare(replayer, error))
        return true;
    replayer->launch = NULL;
    return false;
}

bool replayer_load_afresh(struct replayer *replayer, const struct captured_launch *launch,
                          struct error *error) {
    replayer->launch = NULL;
    replayer->code = (struct blob){0};
    return replayer_load(replayer, launch, error);
}

// Memory -----------------------------------------------------------------------------------------

bool replayer_write(struct replayer *replayer, uint32_t memory, uint64_t offset, const void *bytes,
                    size_t size, struct error *error) {
    uint64_t address = replayer->placed.items[memory].address;
    if (!address) return true;
    memcpy(replayer->peer.window, bytes, size);
    translate(replayer, address + offset, replayer->peer.window, size, false);
    return ask(replayer, &(struct call){.message = {REQUEST_WRITE, address + offset, size, 0}},
               error);
}

bool replayer_read(struct replayer *replayer, uint32_t memory, int64_t offset, void *bytes,
                   size_t size, struct error *error) {
    uint64_t address = replayer->placed.items[memory].address;
    int64_t begin = MOST(offset, 0);
    int64_t end = LEAST(offset + (int64_t)size, (int64_t)replayer->launch->memories[memory].size);
    size_t inside = address && end > begin ? (size_t)(end - begin) : 0;
    if (inside < size) memset(bytes, 0, size);
    if (!inside) return true;
    address += (uint64_t)begin;
    if (!ask(replayer, &(struct call){.message = {REQUEST_READ, address, inside, 0}}, error))
        return false;
    char *to = memcpy((char *)bytes + (begin - offset), replayer->peer.window, inside);
    translate(replayer, address, to, inside, true);
    return true;
}

// Launches ---------------------------------------------------------------------------------------

bool replayer_launch(struct replayer *replayer, struct error *error) {
    return ask(replayer,
               &(struct call){.message.kind = REQUEST_LAUNCH, .seconds = replayer->seconds}, error);
}

bool replayer_launch_unkindly(struct replayer *replayer, struct error *error) {
    return ask(replayer,
               &(struct call){.message = {.kind = REQUEST_LAUNCH, .size = 1},
                              .seconds = replayer->seconds},
               error);
}

bool replayer_watch(struct replayer *replayer, struct watched *watched, struct error *error) {
    const struct captured_launch *launch = replayer->launch;
    span_list spans = {0};
    if (!ARRAY_RESERVE(&spans, launch->memory_count + 1)) return FAIL_NO_MEMORY(error);
    for (uint32_t at = 0; at < launch->memory_count; at++) {
        struct placed_memory it = replayer->placed.items[at];
        if (it.address)
            spans.items[spans.count++] =
                (struct heat_span){it.address, launch->memories[at].size, it.first_mark};
    }
    ARRAY_SORT(&spans, by_base);
    struct text said = {0};
    struct call call = with_spans(REQUEST_WATCH, &spans);
    call.message.size = replayer->placed.items[launch->memory_count].first_mark /
                        BYTES_IN_A_MARK_WORD * sizeof(uint32_t);
    call.seconds = replayer->seconds;
    call.said = &said;
    bool done =
        ask(replayer, &call, error) && (said.length == sizeof *watched || FAIL_NO_MEMORY(error));
    if (done) memcpy(watched, said.bytes, sizeof *watched);
    replayer->marks = call.message.address;
    text_free(&said);
    ARRAY_FREE(&spans);
    return done;
}

// Eight bits, each in the lowest of its own byte.
static uint64_t spread(uint32_t bits) {
    uint64_t picked = (bits & 0xff) * 0x0101010101010101u & 0x8040201008040201u;
    return (picked + 0x7f7f7f7f7f7f7f7fu) >> 7 & 0x0101010101010101u;
}

bool replayer_read_marks(struct replayer *replayer, uint32_t memory, uint64_t offset,
                         uint8_t *marks, size_t size, struct error *error) {
    uint64_t first = (replayer->placed.items[memory].first_mark + offset) / BYTES_IN_A_MARK_WORD;
    size_t count = (size + BYTES_IN_A_MARK_WORD - 1) / BYTES_IN_A_MARK_WORD;
    const uint32_t *words = (const void *)replayer->peer.window;
    struct call call = {.message = {REQUEST_READ, replayer->marks + first * sizeof *words,
                                    count * sizeof *words, 0}};
    if (!ask(replayer, &call, error)) return false;
    for (size_t at = 0; at < count; at++) {
        uint32_t word = words[at];
        uint64_t both[] = {spread(word) | spread(word >> 16) << 1,
                           spread(word >> 8) | spread(word >> 24) << 1};
        memcpy(marks + at * sizeof both, both, sizeof both);
    }
    return true;
}

bool replayer_remember(struct replayer *replayer, const struct stretch *stretches, size_t count,
                       struct error *error) {
    span_list spans = {0};
    if (!ARRAY_RESERVE(&spans, count + 1)) return FAIL_NO_MEMORY(error);
    for (const struct stretch *it = stretches; it < stretches + count; it++) {
        uint64_t address = replayer->placed.items[it->memory].address;
        if (address && it->begin < it->end)
            spans.items[spans.count++] =
                (struct heat_span){address + it->begin, it->end - it->begin, 0};
    }
    struct call call = with_spans(REQUEST_REMEMBER, &spans);
    bool done = ask(replayer, &call, error);
    ARRAY_FREE(&spans);
    return done;
}

bool replayer_time(struct replayer *replayer, double *microseconds, struct error *error) {
    struct call call = {.message.kind = REQUEST_TIME, .seconds = replayer->seconds};
    bool timed = ask(replayer, &call, error);
    *microseconds = (double)call.message.size / 1000;
    return timed;
}
