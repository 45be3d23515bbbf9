// Each message is its length in 8 bytes, and JSON. One that lists values is followed by their
// bytes.
#include "validate/function_side.h"

#include <string.h>

enum { MOST_MESSAGE_BYTES = 16 << 20 };
#define MOST_VALUE_BYTES (1ull << 40)

bool function_side_tell(struct function_side *side, json_t *request, struct error *error) {
    char *text = json_dumps(request, JSON_COMPACT);
    uint64_t length = text ? strlen(text) : 0;
    side->peer.trouble = TROUBLE_OWN;
    bool told = (text || FAIL_NO_MEMORY(error)) &&
                peer_send(&side->peer, &length, sizeof length, error) &&
                peer_send(&side->peer, text, length, error);
    free(text);
    json_decref(request);
    return told;
}

static bool misbehaved(struct function_side *side, const char *how, struct error *error) {
    side->peer.trouble = TROUBLE_CRASH;
    return FAIL(error, "%s", how);
}

json_t *function_side_hear(struct function_side *side, struct error *error) {
    uint64_t length;
    if (!peer_receive(&side->peer, &length, sizeof length, error)) return NULL;
    char *text = length <= MOST_MESSAGE_BYTES ? malloc(length + 1) : NULL;
    bool heard = !text || peer_receive(&side->peer, text, length, error);
    json_t *answer = text && heard ? json_loadb(text, length, 0, NULL) : NULL;
    free(text);
    if (heard && !answer) misbehaved(side, "its process wrote to Kernhone's channel", error);
    if (!document_get_text(answer, "error")) return answer;
    misbehaved(side, document_get_text(answer, "error"), error);
    json_decref(answer);
    return NULL;
}

bool function_side_hear_done(struct function_side *side, struct error *error) {
    json_t *answer = function_side_hear(side, error);
    json_decref(answer);
    return answer;
}

static void forget(struct function_side *side) {
    if (side->store.name) chunk_file_close(&side->store);
    json_decref(side->shown);
    side->shown = NULL;
    arena_release(&side->arena);
}

bool function_side_hear_values(struct function_side *side, const char *folder,
                               struct error *error) {
    static char window[WINDOW_BYTES];
    forget(side);
    if (!(side->shown = function_side_hear(side, error)) ||
        !capture_start_scratch(&side->store, folder, error))
        return false;
    struct blob *blob = side->blobs =
        ARENA_NEW(&side->arena, struct blob, document_get_size(side->shown, "values") + 1);
    if (!blob) return FAIL_NO_MEMORY(error);
    DOCUMENT_EACH (value, side->shown, "values") {
        uint64_t bytes = document_get_count(value, "bytes");
        if (bytes > MOST_VALUE_BYTES || !document_get_text(value, "name") ||
            !document_get_text(value, "form"))
            return misbehaved(side, "its process wrote to Kernhone's channel", error);
        if (!blob_make(blob, &side->store, bytes, &side->arena, error)) return false;
        for (uint64_t at = 0, size; at < bytes; at += size) {
            peer_allow(&side->peer, side->peer.seconds);
            if (!peer_receive(&side->peer, window, size = LEAST(bytes - at, WINDOW_BYTES), error) ||
                !blob_write(blob, at, window, size, error))
                return false;
        }
        blob++;
    }
    return true;
}

void function_side_stop(struct function_side *side) {
    peer_stop(&side->peer);
    forget(side);
}
