// The process's one emulated device, and the lock around all of the runtime's state.
//
// This folder holds what CUDA and HIP have in common, in Kernhone's own terms; api/ puts the
// vendors' names and structs on it. Unless it says otherwise, every function here and in the other
// headers of this folder is called between device_enter and device_leave.
#ifndef KERNHONE_EMULATOR_RUNTIME_DEVICE_H
#define KERNHONE_EMULATOR_RUNTIME_DEVICE_H

#include "emulator/engine/engine.h"
#include "emulator/runtime/status.h"

// Whose runtime this library stands in for.
extern const enum vendor device_vendor;

// Takes the lock, whatever it gives, and opens the device if need be.
enum status device_enter(void);
// Takes the lock and leaves the device as it is, for the registrations that come before main.
void device_lock(void);
void device_leave(void);

// Offers the chip that the program was built for. The first offer before the device opens counts,
// unless KERNHONE_ARCH is set.
void device_suggest_arch(const struct arch *arch);

const struct arch *device_arch(void);
struct engine *device_engine(void);
// NULL outside Kernhone. It needs no lock.
struct recorder *device_recorder(void);

// As on a GPU, a kernel's fault spoils the device until it is reset.
enum status device_health(void);
void device_set_health(enum status status);

// Tells the user of a fault, through Kernhone or else on stderr, and gives `status` back.
enum status device_report(enum status status, const char *format, ...) PRINTF_LIKE(2);

#endif
