// How a call of the runtime ends. The numbers are those of CUDA's runtime API. CUDA's driver API
// and HIP share nearly all of them, and api/errors.c translates the rest.
#ifndef KERNHONE_EMULATOR_RUNTIME_STATUS_H
#define KERNHONE_EMULATOR_RUNTIME_STATUS_H

enum status {
    STATUS_SUCCESS = 0,
    STATUS_INVALID_VALUE = 1,
    STATUS_OUT_OF_MEMORY = 2,
    STATUS_NOT_INITIALISED = 3,
    STATUS_INVALID_CONFIGURATION = 9,
    STATUS_INVALID_PITCH = 12,
    STATUS_INVALID_SYMBOL = 13,
    STATUS_INVALID_DIRECTION = 21,
    STATUS_MISSING_CONFIGURATION = 52,
    STATUS_INVALID_FUNCTION = 98,
    STATUS_INVALID_DEVICE = 101,
    STATUS_INVALID_IMAGE = 200,
    STATUS_INVALID_CONTEXT = 201,
    STATUS_NO_IMAGE_FOR_DEVICE = 209,
    STATUS_UNSUPPORTED_LIMIT = 215,
    STATUS_FILE_NOT_FOUND = 301,
    STATUS_INVALID_HANDLE = 400,
    STATUS_ILLEGAL_STATE = 401,
    STATUS_NOT_FOUND = 500,
    STATUS_ILLEGAL_ADDRESS = 700,
    STATUS_OUT_OF_RESOURCES = 701,
    STATUS_ASSERT = 710,
    STATUS_ALREADY_REGISTERED = 712,
    STATUS_NOT_REGISTERED = 713,
    STATUS_ILLEGAL_INSTRUCTION = 715,
    STATUS_MISALIGNED_ADDRESS = 716,
    STATUS_LAUNCH_FAILURE = 719,
    STATUS_COOPERATIVE_TOO_LARGE = 720,
    STATUS_NOT_SUPPORTED = 801,
    STATUS_CAPTURE_UNSUPPORTED = 900,
    STATUS_CAPTURE_INVALIDATED = 901,
    STATUS_CAPTURE_MERGE = 902,
    STATUS_CAPTURE_UNMATCHED = 903,
    STATUS_CAPTURE_UNJOINED = 904,
    STATUS_CAPTURE_ISOLATION = 905,
    STATUS_CAPTURE_IMPLICIT = 906,
    STATUS_CAPTURED_EVENT = 907,
    STATUS_CAPTURE_WRONG_THREAD = 908,
    STATUS_GRAPH_UPDATE_FAILURE = 910,
};

// The first status that is not a success; `next` is evaluated only if `first` is one.
#define THEN(first, next) ((first) ?: (next))

// Leaves the function unless the status is a success.
#define TRY(expression)                                                                            \
    do {                                                                                           \
        enum status tried = (expression);                                                          \
        if (tried) return tried;                                                                   \
    } while (0)

#define REQUIRE(condition, otherwise) ((condition) ? STATUS_SUCCESS : (otherwise))
#define VALID(condition) REQUIRE(condition, STATUS_INVALID_VALUE)

// Stores a result through a pointer from the program, which may not be NULL.
#define GIVE(pointer, value)                                                                       \
    ((pointer) ? (*(pointer) = (value), STATUS_SUCCESS) : STATUS_INVALID_VALUE)
// The same for one that may.
#define OFFER(pointer, value) ((pointer) ? (*(pointer) = (value), STATUS_SUCCESS) : STATUS_SUCCESS)

#endif
