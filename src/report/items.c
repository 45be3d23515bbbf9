#include "report/items.h"

#include <string.h>

#include "base/array.h"

const json_t *member_at(const json_t *item, const char *key) {
    const char *dot = strchr(key, '.');
    return dot ? member_at(json_object_getn(item, key, (size_t)(dot - key)), dot + 1)
               : json_object_get(item, key);
}

struct weighed {
    double weight;
    size_t at;
};

static int heaviest_first(const void *left, const void *right) {
    const struct weighed *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->at, b->at);
}

json_t *largest_first(const json_t *items, const char *first, const char *second) {
    ARRAY(struct weighed) order = {0};
    if (!ARRAY_RESERVE(&order, json_array_size(items))) return json_copy((json_t *)items);
    for (const json_t *item; (item = json_array_get(items, order.count)); order.count++)
        order.items[order.count] = (struct weighed){
            document_get_real(item, first) + (second ? document_get_real(item, second) : 0),
            order.count};
    ARRAY_SORT(&order, heaviest_first);
    json_t *sorted = json_array();
    ARRAY_EACH (weighed, &order) json_array_append(sorted, json_array_get(items, weighed->at));
    ARRAY_FREE(&order);
    return sorted;
}

json_t *members_largest_first(const json_t *object) {
    json_t *items = json_array(), *count;
    const char *name;
    json_object_foreach ((json_t *)object, name, count)
        document_append(items, json_pack("{sssO}", "name", name, "count", count));
    json_t *sorted = largest_first(items, "count", NULL);
    json_decref(items);
    return sorted;
}
