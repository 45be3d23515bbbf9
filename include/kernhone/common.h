// What all of Kernhone's public headers share.
#ifndef KERNHONE_COMMON_H
#define KERNHONE_COMMON_H

#ifdef __cplusplus
#define KERNHONE_API extern "C" __attribute__((visibility("default")))
#else
#define KERNHONE_API __attribute__((visibility("default")))
#endif

// A function that can fail takes a pointer to one of these last, which may be NULL. On failure it
// returns false or NULL, and the message names the cause and, where there is one, the cure.
struct kernhone_error {
    char message[2048];
};

#endif
