// A range is known by its name alone, whatever its domain.
#include "collect/nvtx.h"

#include <pthread.h>
#include <stdio.h>
#include <wchar.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"

enum { LONGEST_NAME = 1024 };

static struct recorder *attached;

// The handle of a domain or of a registered string is our lasting copy of the text.
static void *register_text(const char *text) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct arena arena;
    static struct map copies;
    uint64_t key = hash_string(0, text);
    pthread_mutex_lock(&lock);
    char *copy = map_get(&copies, key);
    if (!copy && (copy = arena_string(&arena, text ? text : ""))) map_put(&copies, key, copy);
    pthread_mutex_unlock(&lock);
    return copy;
}

// To UTF-8, whatever the program's locale.
static const char *narrow(const wchar_t *wide, char name[LONGEST_NAME]) {
    size_t length = 0;
    for (; wide && *wide && length + 5 < LONGEST_NAME; wide++) {
        uint32_t point = (uint32_t)*wide & 0x1fffff;
        int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        name[length++] = (char)(trailing ? 0xff80u >> trailing | point >> 6 * trailing : point);
        while (trailing--) name[length++] = (char)(0x80 | (point >> 6 * trailing & 0x3f));
    }
    name[length] = '\0';
    return name;
}

static const char *name_of(const nvtxEventAttributes_t *event, char name[LONGEST_NAME]) {
    switch (event ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII: return event->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE: return narrow(event->message.unicode, name);
    case NVTX_MESSAGE_TYPE_REGISTERED: return (const char *)event->message.registered;
    default: return "";
    }
}

#define BUFFER ((char[LONGEST_NAME]){0})

static int push(const char *name) {
    return recorder_push_range(attached, name);
}

static int push_wide(const wchar_t *name) {
    return push(narrow(name, BUFFER));
}

static int push_event(const nvtxEventAttributes_t *event) {
    return push(name_of(event, BUFFER));
}

static int pop(void) {
    return recorder_pop_range(attached);
}

static nvtxRangeId_t start(const char *name) {
    return recorder_start_range(attached, name);
}

static nvtxRangeId_t start_wide(const wchar_t *name) {
    return start(narrow(name, BUFFER));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event) {
    return start(name_of(event, BUFFER));
}

static void end(nvtxRangeId_t id) {
    recorder_end_range(attached, id);
}

#define IN_DOMAIN nvtxDomainHandle_t domain __attribute__((unused))

static int domain_push(IN_DOMAIN, const nvtxEventAttributes_t *event) {
    return push_event(event);
}

static int domain_pop(IN_DOMAIN) {
    return pop();
}

static nvtxRangeId_t domain_start(IN_DOMAIN, const nvtxEventAttributes_t *event) {
    return start_event(event);
}

static void domain_end(IN_DOMAIN, nvtxRangeId_t id) {
    end(id);
}

static void *domain_register(IN_DOMAIN, const char *text) {
    return register_text(text);
}

static void *domain_register_wide(IN_DOMAIN, const wchar_t *text) {
    return register_text(narrow(text, BUFFER));
}

#define CORE(id, function)                                                                         \
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##id, (NvtxFunctionPointer)(function)}
#define DOMAIN(id, function)                                                                       \
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_Domain##id, (NvtxFunctionPointer)(function)}

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} hooks[] = {
    CORE(RangePushA, push),
    CORE(RangePushW, push_wide),
    CORE(RangePushEx, push_event),
    CORE(RangePop, pop),
    CORE(RangeStartA, start),
    CORE(RangeStartW, start_wide),
    CORE(RangeStartEx, start_event),
    CORE(RangeEnd, end),
    DOMAIN(RangePushEx, domain_push),
    DOMAIN(RangePop, domain_pop),
    DOMAIN(RangeStartEx, domain_start),
    DOMAIN(RangeEnd, domain_end),
    DOMAIN(RegisterStringA, domain_register),
    DOMAIN(RegisterStringW, domain_register_wide),
    DOMAIN(CreateA, register_text),
};

int nvtx_attach(struct recorder *recorder, nvtx_export_table_getter get_export_table) {
    const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);
    if (!recorder || !callbacks) return 0;
    attached = recorder;
    for (size_t at = 0; at < COUNT_OF(hooks); at++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(hooks[at].module, &table, &size) &&
            hooks[at].id < size && table[hooks[at].id])
            *table[hooks[at].id] = hooks[at].function;
    }
    return 1;
}
