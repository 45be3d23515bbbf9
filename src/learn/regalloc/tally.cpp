#include "learn/regalloc/tally.hpp"

#include <llvm/CodeGen/LiveIntervals.h>
#include <llvm/CodeGen/MachineBlockFrequencyInfo.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/PseudoSourceValue.h>
#include <llvm/CodeGen/TargetFrameLowering.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/VirtRegMap.h>

using namespace llvm;
using namespace kernhone;

namespace {

// Also those that are folded into another instruction.
template <typename Visit> void each_slot_access(const MachineInstr &instruction, Visit visit) {
    for (const MachineMemOperand *access : instruction.memoperands()) {
        const auto *slot =
            dyn_cast_if_present<FixedStackPseudoSourceValue>(access->getPseudoValue());
        if (!slot ||
            !instruction.getMF()->getFrameInfo().isSpillSlotObjectIndex(slot->getFrameIndex()))
            continue;
        if (access->isLoad()) visit(EXPENSE_RELOAD, slot->getFrameIndex());
        if (access->isStore()) visit(EXPENSE_SPILL, slot->getFrameIndex());
    }
}

bool is_plain_slot_access(const MachineInstr &instruction) {
    const MachineFunction &function = *instruction.getMF();
    const TargetInstrInfo &target = *function.getSubtarget().getInstrInfo();
    int slot;
    return (target.isLoadFromStackSlot(instruction, slot) ||
            target.isStoreToStackSlot(instruction, slot)) &&
           function.getFrameInfo().isSpillSlotObjectIndex(slot);
}

const MachineOperand &source_of(const MachineInstr &copy) {
    return copy.getOperand(copy.isSubregToReg() ? 2 : 1);
}

// Whether a copy will be an instruction. With no assignments, its registers are physical.
bool moves_bits(const MachineInstr &copy, const VirtRegMap *assignments) {
    const TargetRegisterInfo &target = *copy.getMF()->getSubtarget().getRegisterInfo();
    auto part_of = [&](MCRegister whole, unsigned part) {
        return whole && part ? target.getSubReg(whole, part) : whole;
    };
    auto physical = [&](const MachineOperand &operand) {
        Register named = operand.getReg();
        bool is_assigned = assignments && named.isVirtual();
        return part_of(is_assigned ? assignments->getPhys(named) : MCRegister(named.id()),
                       operand.getSubReg());
    };
    unsigned part = copy.isSubregToReg() ? copy.getOperand(3).getImm() : 0;
    return !source_of(copy).isUndef() &&
           part_of(physical(copy.getOperand(0)), part) != physical(source_of(copy));
}

Tally::Work work_in(const MachineBasicBlock &block) {
    Tally::Work work;
    for (const MachineInstr &instruction : block) {
        if (instruction.isMetaInstruction() || instruction.isCopyLike() ||
            instruction.isUnconditionalBranch() || is_plain_slot_access(instruction))
            continue;
        bool reloads = false;
        each_slot_access(instruction,
                         [&](expense kind, int) { reloads |= kind == EXPENSE_RELOAD; });
        work.instructions++;
        work.loads += instruction.mayLoad() && !reloads;
    }
    return work;
}

double saves_and_restores(MachineFunction &function, const MachineBlockFrequencyInfo &frequencies) {
    BitVector saved;
    function.getSubtarget().getFrameLowering()->TargetFrameLowering::determineCalleeSaves(function,
                                                                                          saved);
    const auto &points = function.getFrameInfo().getSavePoints();
    double frequency = points.empty();
    for (const auto &point : points)
        frequency += frequencies.getBlockFreqRelativeToEntryBlock(point.first);
    return 2 * frequency * saved.count();
}

class Bookkeeper {
  public:
    Bookkeeper(const Survey &surveyed, ledger &result)
        : survey(surveyed), state(surveyed.state), books(result) {
        for (auto [range, original] : enumerate(survey.registers))
            if (int slot = state.assignments.getStackSlot(original);
                slot != VirtRegMap::NO_STACK_SLOT)
                slot_owners[slot] = range;
    }

    void add_holdings(Register part) {
        uint32_t range = owner_of(part);
        if (range == NOWHERE || !state.assignments.hasPhys(part)) return;
        for (const LiveRange::Segment &segment : state.intervals.getInterval(part)) {
            holding held = {range, state.assignments.getPhys(part).id(),
                            survey.span_of(segment.start, segment.end)};
            if (held.span.start < held.span.end) has_room &= ARRAY_PUSH(&books.holdings, held);
        }
    }

    void add_charges(const MachineInstr &instruction) {
        SlotIndex index = state.intervals.getInstructionIndex(instruction);
        uint32_t position = survey.position_of(index);
        const machine_block *block = block_of(&survey.result, position);
        bool is_new = !SlotIndex::isSameInstr(index, survey.indexes[position]);
        auto add = [&](uint32_t range, expense kind, float share) {
            // A spill belongs with the instruction before it, and the rest with the next.
            bool serves_next = is_new && kind != EXPENSE_SPILL && position < block->last;
            charge charged = {range, position + serves_next, kind, share * block->frequency};
            if (range != NOWHERE) has_room &= ARRAY_PUSH(&books.charges, charged);
        };
        each_slot_access(instruction, [&](expense kind, int slot) {
            add(slot_owners.lookup_or(slot, NOWHERE), kind, 1);
        });
        if (instruction.isCopyLike()) {
            if (!moves_bits(instruction, &state.assignments)) return;
            uint32_t to = owner_of(instruction.getOperand(0).getReg());
            uint32_t from = owner_of(source_of(instruction).getReg());
            add(to, EXPENSE_COPY, from == NOWHERE ? 1 : 0.5f);
            add(from, EXPENSE_COPY, to == NOWHERE ? 1 : 0.5f);
        } else if (is_new && !is_plain_slot_access(instruction) && instruction.getNumDefs() &&
                   instruction.getOperand(0).isReg()) {
            add(owner_of(instruction.getOperand(0).getReg()), EXPENSE_REMATERIALISATION, 1);
        }
    }

    bool has_room = true;

  private:
    uint32_t owner_of(Register part) const {
        return part.isVirtual() ? survey.range_of(state.assignments.getOriginal(part)) : NOWHERE;
    }

    const Survey &survey;
    const AllocatorState &state;
    ledger &books;
    DenseMap<int, uint32_t> slot_owners;
};

} // namespace

bool kernhone::charge_ranges(const Survey &survey, ledger &ledger) {
    Bookkeeper keeper(survey, ledger);
    const MachineRegisterInfo &info = survey.state.function.getRegInfo();
    for (unsigned at = 0; at < info.getNumVirtRegs(); at++)
        if (Register part = Register::index2VirtReg(at); !info.reg_nodbg_empty(part))
            keeper.add_holdings(part);
    for (const MachineBasicBlock &block : survey.state.function)
        for (const MachineInstr &instruction : block)
            if (!instruction.isMetaInstruction()) keeper.add_charges(instruction);
    return keeper.has_room;
}

Tally::Tally(const MachineFunction &function) {
    for (const MachineBasicBlock &block : function) before[&block] = work_in(block);
}

expenses Tally::count(MachineFunction &function,
                      const MachineBlockFrequencyInfo &frequencies) const {
    expenses total{};
    for (const MachineBasicBlock &block : function) {
        double frequency = frequencies.getBlockFreqRelativeToEntryBlock(&block);
        for (const MachineInstr &instruction : block) {
            each_slot_access(instruction,
                             [&](expense kind, int) { total.counts[kind] += frequency; });
            if (instruction.isCopyLike() && moves_bits(instruction, nullptr))
                total.counts[EXPENSE_COPY] += frequency;
        }
        // What is read again from a constant pool or from the caller's frame is a reload too.
        Work was = before.lookup(&block), now = work_in(block);
        int loads = std::max(now.loads - was.loads, 0);
        int others = std::max(now.instructions - was.instructions - loads, 0);
        total.counts[EXPENSE_RELOAD] += frequency * loads;
        total.counts[EXPENSE_REMATERIALISATION] += frequency * others;
    }
    total.counts[EXPENSE_SAVE] = saves_and_restores(function, frequencies);
    return total;
}
