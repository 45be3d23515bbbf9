// Error codes, their names, and each thread's last one.
#include "emulator/runtime/api/api.h"

#include "api_names.h"

const enum vendor device_vendor = BY_VENDOR(VENDOR_NVIDIA, VENDOR_AMD);

static _Thread_local api_error last_error;

static api_error translate(enum status status) {
#if FOR_HIP
    if (status == STATUS_MISALIGNED_ADDRESS) return hipErrorIllegalAddress;
    if (status == STATUS_ILLEGAL_INSTRUCTION) return hipErrorLaunchFailure;
#elif CUDA_RELEASE >= 13
    // It leaves these checks to the driver, and gives the driver's codes.
    if (status == STATUS_INVALID_CONFIGURATION) return cudaErrorInvalidValue;
    if (status == STATUS_INVALID_FUNCTION) return cudaErrorInvalidResourceHandle;
#endif
    return (api_error)status;
}

api_error api_leave(enum status status) {
    device_leave();
    if (status) last_error = translate(status);
    return translate(status);
}

driver_error driver_leave(enum status status) {
#if FOR_HIP
    return api_leave(status);
#else
    device_leave();
    switch (status) {
    case STATUS_INVALID_CONFIGURATION:
    case STATUS_INVALID_PITCH: return CUDA_ERROR_INVALID_VALUE;
    case STATUS_INVALID_FUNCTION: return CUDA_ERROR_INVALID_HANDLE;
    default: return (driver_error)status;
    }
#endif
}

ENTRY(PeekAtLastError, void) {
    return last_error;
}

ENTRY(GetLastError, void) {
    api_error error = last_error;
    last_error = GPU(Success);
    return error;
}

struct spelling {
    int code;
    const char *text;
};

// What the vendors' runtimes say of the codes that this one gives.
static const struct spelling descriptions[] = {
    {STATUS_SUCCESS, "no error"},
    {STATUS_INVALID_VALUE, "invalid argument"},
    {STATUS_OUT_OF_MEMORY, "out of memory"},
    {STATUS_NOT_INITIALISED, "initialization error"},
    {STATUS_INVALID_CONFIGURATION, "invalid configuration argument"},
    {STATUS_INVALID_PITCH, "invalid pitch argument"},
    {STATUS_INVALID_SYMBOL, "invalid device symbol"},
    {STATUS_INVALID_DIRECTION, "invalid copy direction for memcpy"},
    {STATUS_MISSING_CONFIGURATION, "__global__ function call is not configured"},
    {STATUS_INVALID_FUNCTION, "invalid device function"},
    {STATUS_INVALID_DEVICE, "invalid device ordinal"},
    {STATUS_INVALID_IMAGE, "device kernel image is invalid"},
    {STATUS_INVALID_CONTEXT, "invalid device context"},
    {STATUS_NO_IMAGE_FOR_DEVICE, "no kernel image is available for execution on the device"},
    {STATUS_UNSUPPORTED_LIMIT, "limit is not supported on this architecture"},
    {STATUS_FILE_NOT_FOUND, "file not found"},
    {STATUS_INVALID_HANDLE, "invalid resource handle"},
    {STATUS_ILLEGAL_STATE, "the operation cannot be performed in the present state"},
    {STATUS_NOT_FOUND, "named symbol not found"},
    {STATUS_ILLEGAL_ADDRESS, "an illegal memory access was encountered"},
    {STATUS_OUT_OF_RESOURCES, "too many resources requested for launch"},
    {STATUS_ASSERT, "device-side assert triggered"},
    {STATUS_ALREADY_REGISTERED, "part or all of the requested memory range is already mapped"},
    {STATUS_NOT_REGISTERED, "pointer does not correspond to a registered memory region"},
    {STATUS_ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"},
    {STATUS_MISALIGNED_ADDRESS, "misaligned address"},
    {STATUS_LAUNCH_FAILURE, "unspecified launch failure"},
    {STATUS_COOPERATIVE_TOO_LARGE, "too many blocks in cooperative launch"},
    {STATUS_NOT_SUPPORTED, "operation not supported"},
    {STATUS_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"},
    {STATUS_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"},
    {STATUS_CAPTURE_MERGE, "operation would result in a merge of separate capture sequences"},
    {STATUS_CAPTURE_UNMATCHED, "capture was not ended in the same stream as it began"},
    {STATUS_CAPTURE_UNJOINED, "capturing stream has unjoined work"},
    {STATUS_CAPTURE_ISOLATION, "dependency created on uncaptured work in another stream"},
    {STATUS_CAPTURE_IMPLICIT,
     "operation would make the legacy stream depend on a capturing blocking stream"},
    {STATUS_CAPTURED_EVENT,
     "operation not permitted on an event last recorded in a capturing stream"},
    {0, NULL},
};

static const char *look_up(const struct spelling *table, int code, const char *otherwise) {
    for (; table->text; table++)
        if (table->code == code) return table->text;
    return otherwise;
}

#define SPELL(name) {name, #name},

EXPORTED const char *GPU(GetErrorName)(api_error error) {
    static const struct spelling names[] = {API_ERRORS(SPELL){0, NULL}};
    return look_up(names, (int)error, BY_VENDOR("unrecognized error code", "hipErrorUnknown"));
}

EXPORTED const char *GPU(GetErrorString)(api_error error) {
    return look_up(descriptions, (int)error, GPU(GetErrorName)(error));
}

#if !FOR_HIP
DRIVER_ENTRY(GetErrorName, CUresult error, const char **name) {
    static const struct spelling names[] = {DRIVER_ERRORS(SPELL){0, NULL}};
    return name && (*name = look_up(names, (int)error, NULL)) ? CUDA_SUCCESS
                                                              : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_ENTRY(GetErrorString, CUresult error, const char **description) {
    if (cuGetErrorName(error, description)) return CUDA_ERROR_INVALID_VALUE;
    *description = look_up(descriptions, (int)error, *description);
    return CUDA_SUCCESS;
}
#endif
