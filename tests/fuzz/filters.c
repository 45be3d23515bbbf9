// The words of each filter, of the order, and of the libraries' rules.
#include "collect/filter.h"
#include "collect/libraries.h"
#include "collect/order.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *words = string_of(bytes, size);
    for (int option = 0; option < FILTER_OPTION_COUNT; option++) {
        struct filter_words typed = {0};
        struct filter filter;
        struct error error;
        typed.of[option] = words;
        if (!filter_parse(&filter, &typed, &error)) continue;
        filter_wants_launch(&filter, "kernel", size);
        scope_wants(&filter.scope, "/src/a.cu", size);
        filter_free(&filter);
    }
    libraries_want(words, "/none/lib/libkernels.so.1");
    struct order order;
    order_read(&order, words);
    touch(order.counters);
    free(words);
    return 0;
}
