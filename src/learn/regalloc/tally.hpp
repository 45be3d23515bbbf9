// Counts what an allocation has added to a function's machine code.
#ifndef KERNHONE_LEARN_REGALLOC_TALLY_HPP
#define KERNHONE_LEARN_REGALLOC_TALLY_HPP

#include "learn/regalloc/survey.hpp"

extern "C" {
#include "learn/regalloc/ledger.h"
}

namespace kernhone {

// Straight after greedy: adds the charges and the holdings. False when memory runs out.
bool charge_ranges(const Survey &survey, ledger &ledger);

class Tally {
  public:
    // Before anything is moved or allocated.
    explicit Tally(const llvm::MachineFunction &function);
    // When registers are final, copies and reloads have been tidied, and the prologue is placed.
    expenses count(llvm::MachineFunction &function,
                   const llvm::MachineBlockFrequencyInfo &frequencies) const;

    // A block's own instructions. Any more than it had before were rematerialised.
    struct Work {
        int instructions = 0, loads = 0;
    };

  private:
    llvm::DenseMap<const llvm::MachineBasicBlock *, Work> before;
};

} // namespace kernhone

#endif
