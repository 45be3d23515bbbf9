// A chunk of logged requests. What is read must be written so that it reads the same.
#include "run/request_log.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct request_coder reader = {0}, writer = {0}, checker = {0};
    struct logged_request request, again;
    struct text written = {0}, rewritten = {0};
    for (const uint8_t *next = bytes; request_decode(&reader, &next, bytes + size, &request);) {
        struct request_coder rewriter = writer;
        request_encode(&writer, &request, &written);
        const uint8_t *own = (const uint8_t *)written.bytes, *end = own + written.length;
        require(request_decode(&checker, &own, end, &again) && own == end);
        request_encode(&rewriter, &again, &rewritten);
        require(written.length == rewritten.length &&
                memcmp(written.bytes, rewritten.bytes, written.length) == 0);
        text_clear(&written);
        text_clear(&rewritten);
    }
    text_free(&written);
    text_free(&rewritten);
    return 0;
}
