#include "unit.h"

#include "model/cost.h"
#include "run/request_log.h"

static uint64_t random_word(uint64_t *seed) {
    return ((uint64_t)random_below(seed, UINT32_MAX) << 32 | random_below(seed, UINT32_MAX)) >>
           random_below(seed, 64);
}

TEST(requests_come_back_as_they_went_in) {
    enum { COUNT = 2000 };
    static struct logged_request given[COUNT];
    struct request_coder coder = {0};
    struct text chunk = {0};
    uint64_t seed = 5;
    for (struct logged_request *request = given; request < given + COUNT; request++) {
        request->site = random_word(&seed);
        request->lane_mask = random_word(&seed) | 1;
        request->time = random_word(&seed);
        request->block[1] = (uint32_t)random_word(&seed);
        request->unit = random_below(&seed, 3) - 1;
        uint64_t start = random_word(&seed), step = random_word(&seed) - 9;
        EACH_LANE (lane, request->lane_mask)
            request->addresses[lane] =
                random_below(&seed, 9) ? start + lane * step : random_word(&seed);
        request_encode(&coder, request, &chunk);
    }
    const unsigned char *next = (unsigned char *)chunk.bytes, *end = next + chunk.length;
    coder = (struct request_coder){0};
    for (const struct logged_request *request = given; request < given + COUNT; request++) {
        static const struct logged_request empty;
        struct logged_request found = empty;
        const unsigned char *start = next, *cut = next;
        assert_true(request_decode(&coder, &next, end, &found));
        assert_memory_equal(found.addresses, request->addresses, sizeof found.addresses);
        assert_memory_equal(&found, request,
                            offsetof(struct logged_request, unit) + sizeof found.unit);
        assert_false(request_decode(&(struct request_coder){0}, &cut,
                                    start + random_below(&seed, (uint32_t)(next - start)), &found));
    }
    assert_ptr_equal(next, end);
    text_free(&chunk);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(requests_come_back_as_they_went_in)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
