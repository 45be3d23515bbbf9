// Lets the Kernhones on one GPU take turns to time, and keep off it while another does. The locks
// are on bytes of the driver's device file, so they leave nothing behind and hold across users.
#ifndef KERNHONE_VALIDATE_TURNS_H
#define KERNHONE_VALIDATE_TURNS_H

#include <stdbool.h>

// With no GPU these do nothing. Each start is followed by turn_end.

// For work that is not timed. It waits while another times, or is about to.
void turn_to_work(void);
// It waits for the others' timing, and for a while for their work. False if that work goes on.
bool turn_to_time(void);
void turn_end(void);

#endif
