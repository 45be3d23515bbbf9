#include "validate/worker/watcher.h"

#include <sanitizer.h>

#include "base/array.h"

#define EXPORTED __attribute__((visibility("default")))

__asm__(".section .rodata\n.balign 64\nmarking_callbacks:\n.incbin \"" MARKS_FATBIN
        "\"\n.previous");
extern const char marking_callbacks[] __attribute__((visibility("hidden")));

static const struct {
    Sanitizer_InstructionId instruction;
    const char *callback;
} hooks[] = {
    {SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "kernhone_mark_global"},
    {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "kernhone_mark_async_copy"},
    {SANITIZER_INSTRUCTION_BULK_COPY_GLOBAL_TO_SHARED, "kernhone_mark_bulk_load"},
    {SANITIZER_INSTRUCTION_BULK_COPY_SHARED_TO_GLOBAL, "kernhone_mark_bulk_store"},
    {SANITIZER_INSTRUCTION_BULK_REDUCTION_SHARED_TO_GLOBAL, "kernhone_mark_bulk_reduce"},
};

static bool is_started;
static SanitizerResult trouble; // the first
static uint64_t target;

static void dispatch(void *unused, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId event,
                     const void *data) {
    // What we ask of the Sanitizer API in one callback may cause another.
    static _Thread_local bool inside;
    (void)unused;
    if (trouble || inside) return;
    inside = true;
    // Some events come unasked.
    bool is_resource = domain == SANITIZER_CB_DOMAIN_RESOURCE;
    if (domain == SANITIZER_CB_DOMAIN_LAUNCH && event == SANITIZER_CBID_LAUNCH_BEGIN) {
        const Sanitizer_LaunchData *launch = data;
        trouble = sanitizerSetLaunchCallbackData(launch->hLaunch, launch->function, launch->hStream,
                                                 (void *)target);
    } else if (is_resource && event == SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_FINISHED) {
        trouble = sanitizerAddPatches(marking_callbacks,
                                      ((const Sanitizer_ResourceContextData *)data)->context);
    } else if (is_resource && event == SANITIZER_CBID_RESOURCE_MODULE_LOADED) {
        CUmodule module = ((const Sanitizer_ResourceModuleData *)data)->module;
        for (size_t at = 0; at < COUNT_OF(hooks); at++)
            trouble = trouble
                          ?: sanitizerPatchInstructions(hooks[at].instruction, module,
                                                        hooks[at].callback);
        trouble = trouble ?: sanitizerPatchModule(module);
    }
    inside = false;
}

EXPORTED int InitializeInjection(void) {
    static const uint32_t events[][2] = {
        {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_FINISHED},
        {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_LOADED},
        {SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN},
    };
    Sanitizer_SubscriberHandle subscriber;
    trouble = sanitizerSubscribe(&subscriber, dispatch, NULL);
    for (size_t at = 0; at < COUNT_OF(events); at++)
        trouble = trouble ?: sanitizerEnableCallback(1, subscriber, events[at][0], events[at][1]);
    is_started = true;
    return 1;
}

EXPORTED watcher_aim_function kernhone_watcher_aim;
bool kernhone_watcher_aim(uint64_t footprint, struct error *error) {
    target = footprint;
    const char *description = is_started ? NULL : "the driver did not start it";
    if (trouble) sanitizerGetResultString(trouble, &description);
    return (is_started && !trouble) ||
           FAIL(error, "the Sanitizer API refused (%s)", description ?: "an unknown error");
}
