// Reads a machine function into a routine, and keeps the way back. It changes nothing.
#ifndef KERNHONE_LEARN_REGALLOC_SURVEY_HPP
#define KERNHONE_LEARN_REGALLOC_SURVEY_HPP

#include <llvm/CodeGen/RegisterClassInfo.h>
#include <llvm/CodeGen/SlotIndexes.h>

extern "C" {
#include "learn/regalloc/routine.h"
}

struct kernhone_vocabulary;

namespace llvm {
class LiveDebugVariables;
class LiveIntervals;
class LiveRegMatrix;
class LiveStacks;
class MachineBlockFrequencyInfo;
class MachineDominatorTree;
class MachineLoopInfo;
class VirtRegMap;
} // namespace llvm

namespace kernhone {

// All of these last until greedy has run.
struct AllocatorState {
    llvm::MachineFunction &function;
    llvm::LiveIntervals &intervals;
    llvm::LiveRegMatrix &matrix;
    llvm::VirtRegMap &assignments;
    llvm::LiveStacks &stacks;
    llvm::LiveDebugVariables &variables;
    llvm::MachineDominatorTree &dominators;
    llvm::MachineLoopInfo &loops;
    llvm::MachineBlockFrequencyInfo &frequencies;
};

class Survey {
  public:
    // Leaves out the obstacles and the embeddings, which only a function that spills needs.
    Survey(const AllocatorState &state, const llvm::RegisterClassInfo &classes);
    void add_obstacles();
    void add_embeddings(const kernhone_vocabulary *vocabulary);

    // What has been inserted since has the position before it, and no slots.
    uint32_t position_of(llvm::SlotIndex index) const;
    slot_span span_of(llvm::SlotIndex start, llvm::SlotIndex end) const;
    // NOWHERE for a register that was not there.
    uint32_t range_of(llvm::Register virtual_register) const;

    const AllocatorState state;
    routine result{};
    std::vector<llvm::SlotIndex> indexes;  // for each position, and the end
    std::vector<llvm::Register> registers; // for each range

  private:
    void read_blocks();
    void read_flow();
    void read_registers();
    uint32_t read_class(const llvm::TargetRegisterClass *kind);
    live_range read_range(llvm::Register virtual_register);
    void read_uses(llvm::Register virtual_register, live_range &range);

    const llvm::RegisterClassInfo &orders;
    llvm::BumpPtrAllocator memory;
    std::vector<machine_block> blocks;
    std::vector<machine_loop> loops;
    std::vector<live_range> ranges;
    std::vector<register_class> classes;
    std::vector<machine_register> physicals;
    std::vector<uint32_t> block_at, calls, range_numbers;
    std::vector<float> embeddings;
    llvm::DenseMap<const llvm::TargetRegisterClass *, uint32_t> class_numbers;
    llvm::SmallVector<register_cells, MOST_BANKS> banks;
};

} // namespace kernhone

#endif
