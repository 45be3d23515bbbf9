// Built twice, with NAME as the name of its hot function.
#include "burn.h"

OWN_FRAME static void NAME(double seconds) {
    BURN(seconds);
}

void run(double seconds) {
    NAME(seconds);
    STAY();
}
