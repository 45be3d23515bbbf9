// What a GPU's driver and device libraries do for a kernel: printing, assertions and the heap.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_SERVICES_H
#define KERNHONE_EMULATOR_ENGINE_RUN_SERVICES_H

#include "emulator/engine/program.h"

// Each takes the arguments of the function that is named beside it.
service_function service_vprintf;         // vprintf
service_function service_assert;          // __assertfail
service_function service_begin_output;    // __ockl_printf_begin
service_function service_begin_complaint; // __ockl_fprintf_stderr_begin
service_function service_append_string;   // __ockl_printf_append_string_n
service_function service_append_numbers;  // __ockl_printf_append_args
service_function service_malloc, service_free;
// A trap. If AMD's assert has just complained, this is its fault.
service_function service_trap;

#endif
