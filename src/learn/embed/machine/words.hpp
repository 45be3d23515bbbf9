#ifndef KERNHONE_LEARN_EMBED_MACHINE_WORDS_HPP
#define KERNHONE_LEARN_EMBED_MACHINE_WORDS_HPP

extern "C" {
#include "learn/embed/machine/words.h"
}

namespace llvm {
class MachineInstr;
} // namespace llvm

namespace kernhone {

machine_words words_of(const llvm::MachineInstr &instruction);

} // namespace kernhone

#endif
