// The order of a function's blocks, which decides where lanes that have branched apart join again.
//
// A warp always runs its lanes that are lowest in the code. So if each block comes after those that
// lead to it, lanes wait for the others wherever their ways meet: at the post-dominator of their
// branch at the latest. Each loop is kept in one piece and ends in a single step back to its
// header, so lanes start an iteration together, and those that have left wait for the loop to end.
#ifndef KERNHONE_EMULATOR_ENGINE_DECODE_ORDER_H
#define KERNHONE_EMULATOR_ENGINE_DECODE_ORDER_H

#include "emulator/engine/decode/decoder.h"

struct position {
    LLVMBasicBlockRef block; // NULL after the last
    bool ends_loop;          // this is not the block, but the step back to it
};

// Leaves out blocks that cannot be reached. The result lives in the decoder's arena.
const struct position *order_blocks(struct decoder *decoder, LLVMValueRef function);

#endif
