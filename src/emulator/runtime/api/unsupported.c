// Every function of the vendor's header exists, so a program links even if it has calls that it
// never makes. Those that no other file defines end up here, and are named to the user.
#include "emulator/runtime/api/api.h"

#include <dlfcn.h>

#include "api_names.h"

void *api_function(const char *name) {
    Dl_info self;
    void *library = dladdr(&device_vendor, &self) ? dlopen(self.dli_fname, RTLD_LAZY) : NULL;
    if (!library) return NULL;
    void *function = dlsym(library, name);
    dlclose(library);
    return function;
}

static int refuse(const char *name) {
    device_lock();
    device_report(STATUS_NOT_SUPPORTED, "the emulator does not support %s", name);
    return (int)api_leave(STATUS_NOT_SUPPORTED);
}

// The label gives it the function's name without clashing with the header's declaration.
#define FALL_BACK(name)                                                                            \
    EXPORTED __attribute__((weak)) int unsupported_##name(void) __asm__(#name);                    \
    int unsupported_##name(void) {                                                                 \
        return refuse(#name);                                                                      \
    }
API_FUNCTIONS(FALL_BACK)

// Programs describe a texture before they reach the call that refuses it.
EXPORTED struct GPU(ChannelFormatDesc)
    GPU(CreateChannelDesc)(int x, int y, int z, int w, enum GPU(ChannelFormatKind) kind) {
    return (struct GPU(ChannelFormatDesc)){x, y, z, w, kind};
}
