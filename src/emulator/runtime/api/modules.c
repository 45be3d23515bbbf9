// Device code: what compilers register, what programs load, and the contexts that they load it in.
#include "emulator/runtime/api/api.h"

// The registrations come before main, and must not open the device.
#define REGISTER(call) (device_lock(), (call), device_leave())

EXPORTED struct module *HOOK(RegisterFatBinary)(const struct image_wrapper *wrapper) {
    struct module *module;
    REGISTER(module = modules_register(wrapper));
    return module;
}

EXPORTED void HOOK(RegisterFatBinaryEnd)(struct module *module) {}

EXPORTED void HOOK(UnregisterFatBinary)(struct module *module) {
    REGISTER(modules_unregister(module));
}

// Compilers pass more arguments than these two need.
EXPORTED void HOOK(RegisterFunction)(struct module *module, const void *address,
                                     const char *host_name, const char *name) {
    REGISTER(modules_register_kernel(module, address, name));
}

EXPORTED void HOOK(RegisterVar)(struct module *module, void *address, const char *host_name,
                                const char *name) {
    REGISTER(modules_register_variable(module, address, name));
}

#if FOR_HIP
EXPORTED void __hipRegisterManagedVar(struct module *module, void **pointer, void *storage,
                                      const char *name, size_t size) {
    REGISTER(modules_register_managed_pointer(module, pointer, storage, name, size));
}

// The calls that would use these are refused.
EXPORTED void __hipRegisterTexture(void) {}
EXPORTED void __hipRegisterSurface(void) {}
#else
EXPORTED void __kernhoneRegisterManagedSection(const void *begin, const void *end) {
    REGISTER(modules_register_managed_section(begin, end));
}
#endif

ENTRY(GetSymbolAddress, void **address, const void *symbol) {
    struct allocation variable;
    return CALL(THEN(modules_find_variable(symbol, &variable), GIVE(address, variable.base)));
}

ENTRY(GetSymbolSize, size_t *size, const void *symbol) {
    struct allocation variable;
    return CALL(THEN(modules_find_variable(symbol, &variable), GIVE(size, variable.size)));
}

ENTRY(GetFuncBySymbol, driver_function *function, const void *symbol) {
    struct kernel *kernel;
    return CALL(THEN(modules_find_kernel(symbol, &kernel), GIVE(function, OWN(kernel))));
}

DRIVER_ENTRY(ModuleLoad, driver_module *module, const char *path) {
    return DRIVER_CALL(modules_load_file(OWN(module), path));
}

DRIVER_ENTRY(ModuleLoadData, driver_module *module, const void *image) {
    return DRIVER_CALL(modules_load_data(OWN(module), image));
}

DRIVER_ENTRY(ModuleLoadDataEx, driver_module *module, const void *image, unsigned option_count,
             BY_VENDOR(CUjit_option, hipJitOption) * options, void **values) {
    return DRIVER(ModuleLoadData)(module, image);
}

DRIVER_ENTRY(ModuleUnload, driver_module module) {
    return DRIVER_CALL(modules_unload(OWN(module)));
}

DRIVER_ENTRY(ModuleGetFunction, driver_function *function, driver_module module, const char *name) {
    return DRIVER_CALL(modules_get_kernel(OWN(module), name, OWN(function)));
}

DRIVER_ENTRY(ModuleGetGlobal, driver_pointer *address, size_t *size, driver_module module,
             const char *name) {
    struct allocation it;
    return DRIVER_CALL(THEN(modules_get_variable(OWN(module), name, &it),
                            THEN(OFFER(address, (driver_pointer)it.base), OFFER(size, it.size))));
}

static enum status give_parameters(const struct kernel *kernel,
                                   const struct engine_parameter **places, uint32_t *count) {
    return THEN(GIVE(places, kernel->loaded->parameters),
                GIVE(count, (uint32_t)kernel->loaded->parameter_count));
}

// For the interposer, which on a GPU reads them from the code object.
EXPORTED api_error kernhone_kernel_parameters(const void *address,
                                              const struct engine_parameter **places,
                                              uint32_t *count) {
    struct kernel *kernel;
    return CALL(
        THEN(modules_find_kernel(address, &kernel), give_parameters(kernel, places, count)));
}

// For a replay, likewise.
EXPORTED const char *kernhone_next_kernel(struct module *module, const char *previous) {
    return modules_next_kernel(module, previous);
}

// Every context is the device's primary one, and it is always current.
static void *the_context;
#define THE_CONTEXT ((driver_context)(&the_context))
#define CHECK_CONTEXT(context) REQUIRE((context) == THE_CONTEXT, STATUS_INVALID_CONTEXT)

DRIVER_ENTRY(Init, unsigned flags) {
    return DRIVER_QUERY(VALID(flags == 0));
}

DRIVER_ENTRY(DeviceGet, int *device, int ordinal) {
    return DRIVER_QUERY(THEN(CHECK_DEVICE(ordinal), GIVE(device, 0)));
}

DRIVER_ENTRY(DevicePrimaryCtxRetain, driver_context *context, int device) {
    return DRIVER_QUERY(THEN(CHECK_DEVICE(device), GIVE(context, THE_CONTEXT)));
}

DRIVER_ENTRY(DevicePrimaryCtxRelease, int device) {
    return DRIVER_QUERY(CHECK_DEVICE(device));
}

DRIVER_ENTRY(DevicePrimaryCtxReset, int device) {
    return DRIVER_QUERY(THEN(CHECK_DEVICE(device), api_reset()));
}

DRIVER_ENTRY(DevicePrimaryCtxSetFlags, int device, unsigned flags) {
    return DRIVER_QUERY(CHECK_DEVICE(device));
}

DRIVER_ENTRY(DevicePrimaryCtxGetState, int device, unsigned *flags, int *active) {
    return DRIVER_QUERY(THEN(CHECK_DEVICE(device), THEN(OFFER(flags, 0), OFFER(active, 1))));
}

#if CUDA_RELEASE >= 13
DRIVER_ENTRY(CtxCreate, driver_context *context, CUctxCreateParams *parameters, unsigned flags,
             int device) {
    return DRIVER(DevicePrimaryCtxRetain)(context, device);
}
#else
DRIVER_ENTRY(CtxCreate, driver_context *context, unsigned flags, int device) {
    return DRIVER(DevicePrimaryCtxRetain)(context, device);
}
#endif

DRIVER_ENTRY(CtxDestroy, driver_context context) {
    return DRIVER_QUERY(CHECK_CONTEXT(context));
}

DRIVER_ENTRY(CtxPushCurrent, driver_context context) {
    return DRIVER_QUERY(CHECK_CONTEXT(context));
}

DRIVER_ENTRY(CtxPopCurrent, driver_context *context) {
    return DRIVER_QUERY(OFFER(context, THE_CONTEXT));
}

DRIVER_ENTRY(CtxSetCurrent, driver_context context) {
    return DRIVER_QUERY(context ? CHECK_CONTEXT(context) : STATUS_SUCCESS);
}

DRIVER_ENTRY(CtxGetCurrent, driver_context *context) {
    return DRIVER_QUERY(GIVE(context, THE_CONTEXT));
}

DRIVER_ENTRY(CtxGetDevice, int *device) {
    return DRIVER_QUERY(GIVE(device, 0));
}

DRIVER_ENTRY(CtxSynchronize, void) {
    return DRIVER_CALL(capture_allow_waiting());
}

#if CUDA_RELEASE >= 13
DRIVER_ENTRY(CtxGetDevice_v2, int *device, driver_context context) {
    return cuCtxGetDevice(device);
}

DRIVER_ENTRY(CtxSynchronize_v2, driver_context context) {
    return cuCtxSynchronize();
}
#endif
