// pipe:BASE[,format=bytes|json]
#include "learn/bridge/fifo.h"
#include "learn/bridge/format.h"

struct pipe_runner {
    const struct settings *settings;
    const struct format *format;
    struct text in_path, out_path;
    struct fifos fifos;
    struct text frame, room;
};

static bool open_pipe(void *state, const struct settings *settings, struct error *error) {
    struct pipe_runner *pipe = state;
    *pipe = (struct pipe_runner){.settings = settings, .fifos = {-1, -1}};
    bool json;
    if (!settings_either(settings, "format", "bytes", "json", &json, error)) return false;
    pipe->format = json ? &format_json : &format_bytes;
    text_format(&pipe->in_path, "%s.in", settings->target);
    text_format(&pipe->out_path, "%s.out", settings->target);
    return !(pipe->in_path.failed || pipe->out_path.failed) || FAIL_NO_MEMORY(error);
}

static bool exchange(struct pipe_runner *pipe, struct error *error) {
    struct deadline deadline = deadline_after(pipe->settings->timeout_seconds);
    return (pipe->fifos.out >= 0 || fifos_open(&pipe->fifos, pipe->in_path.bytes,
                                               pipe->out_path.bytes, &deadline, error)) &&
           fifos_send(&pipe->fifos, &pipe->frame, &deadline, error) &&
           fifos_receive(&pipe->fifos, &pipe->frame, pipe->settings->limit, &deadline, error);
}

static bool ask_pipe(void *state, const struct question *question, struct answer *answer,
                     struct error *error) {
    struct pipe_runner *pipe = state;
    struct text *frame = &pipe->frame;
    frame->failed = false;
    if (!room_make(frame, FRAME_HEADER_SIZE, error)) return false;
    pipe->format->write(question, frame);
    if (frame->failed) return FAIL_NO_MEMORY(error);
    if (!question_fits(pipe->settings, frame->length - FRAME_HEADER_SIZE, error)) return false;
    answer->lost = !exchange(pipe, error);
    return !answer->lost && pipe->format->read(question, frame->bytes + FRAME_HEADER_SIZE,
                                               frame->length - FRAME_HEADER_SIZE, &pipe->room,
                                               &answer->advice, error);
}

static void close_pipe(void *state) {
    struct pipe_runner *pipe = state;
    fifos_close(&pipe->fifos);
    text_free(&pipe->in_path);
    text_free(&pipe->out_path);
    text_free(&pipe->frame);
    text_free(&pipe->room);
}

const struct runner runner_pipe = {(const char *const[]){"format", NULL},
                                   sizeof(struct pipe_runner), open_pipe, ask_pipe, close_pipe};
