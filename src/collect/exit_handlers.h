// NVIDIA's tool libraries free their device memory at exit. A forked child that calls exit() does
// that too, with its parent's context, and waits for ever if a kernel was running at the fork.
#ifndef KERNHONE_COLLECT_EXIT_HANDLERS_H
#define KERNHONE_COLLECT_EXIT_HANDLERS_H

// The exit handlers that a library registers from now on run only in the process that registered
// them. `inside` is any address in that library. All other handlers run as before.
void exit_handlers_keep_from_children(const void *inside);

#endif
