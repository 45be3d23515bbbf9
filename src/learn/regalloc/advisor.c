#include "learn/regalloc/advisor.h"

#include "base/hash.h"

void advisor_begin(struct advisor *advisor, const char *symbol) {
    advisor->random = hash_string(hash_string(0, advisor->runner), symbol);
}

static size_t choose_at_random(struct advisor *advisor, const bool *allowed) {
    size_t choice;
    do {
        advisor->random = hash_bytes(advisor->random, "", 1);
        choice = advisor->random % CHOICE_COUNT;
    } while (!allowed[choice]);
    return choice;
}

#define PUT_ROW(name, type)                                                                        \
    kernhone_bridge__put(bridge, #name, type, question->name, COUNT_OF(question->name))
#define PUT_TABLE(name, type)                                                                      \
    kernhone_bridge__put_tensor(bridge, #name, type, question->name, 2,                            \
                                (size_t[]){COUNT_OF(question->name), COUNT_OF(question->name[0])})

static void put_question(struct kernhone_bridge *bridge, const struct question *question) {
    PUT_ROW(decision, KERNHONE_BOOL);
    PUT_ROW(context, KERNHONE_FLOAT32);
    PUT_TABLE(nodes, KERNHONE_FLOAT32);
    PUT_TABLE(embeddings, KERNHONE_FLOAT32);
    PUT_TABLE(edges, KERNHONE_BOOL);
    PUT_ROW(focus, KERNHONE_BOOL);
    PUT_ROW(piece, KERNHONE_FLOAT32);
    PUT_TABLE(choices, KERNHONE_FLOAT32);
    PUT_ROW(allowed, KERNHONE_BOOL);
    kernhone_bridge__put(bridge, "reward", KERNHONE_FLOAT32, &question->reward, 1);
}

bool advisor_choose(struct advisor *advisor, const struct question *question, size_t *choice,
                    struct error *error) {
    if (starts_with(advisor->runner, "random:")) {
        *choice = choose_at_random(advisor, question->allowed);
        return true;
    }
    struct kernhone_error fault;
    if (!advisor->bridge && !(advisor->bridge = kernhone_bridge__open(advisor->runner, &fault)))
        return FAIL(error, "%s", fault.message);
    put_question(advisor->bridge, question);
    return kernhone_bridge__choose(advisor->bridge, NULL, CHOICE_COUNT, question->allowed, choice,
                                   NULL, &fault) ||
           FAIL(error, "%s", fault.message);
}

void advisor_close(struct advisor *advisor) {
    kernhone_bridge__close(advisor->bridge);
    advisor->bridge = NULL;
}
