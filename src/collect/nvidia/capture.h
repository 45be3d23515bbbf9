// The NVIDIA collector when it captures launches. Nothing is patched: it waits for the device and
// copies memory as the program enters and leaves the driver's launch functions.
#ifndef KERNHONE_COLLECT_NVIDIA_CAPTURE_H
#define KERNHONE_COLLECT_NVIDIA_CAPTURE_H

#include <sanitizer.h>

#include "collect/recorder.h"

void capture_module_loaded(struct recorder *recorder, const Sanitizer_ResourceModuleData *loaded);
void capture_module_unloading(CUmodule module);

// Takes both the entry to a launch function of the driver and the exit from it.
void capture_launch_call(struct recorder *recorder, const Sanitizer_CallbackData *call);
// Numbers a kernel of a graph, which cannot be captured.
void capture_graph_node(struct recorder *recorder, const Sanitizer_LaunchData *node);

#endif
