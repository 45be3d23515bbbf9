// A split gives a live range one new register inside a region and another outside it, with a copy
// wherever the value crosses the border. LLVM is told that they are parts of one range, as it is
// for greedy's own splits, so they share a stack slot and can be rematerialised.
#include "learn/regalloc/surgery.hpp"

#include <llvm/CodeGen/CalcSpillWeights.h>
#include <llvm/CodeGen/LiveDebugVariables.h>
#include <llvm/CodeGen/LiveIntervals.h>
#include <llvm/CodeGen/LiveRangeEdit.h>
#include <llvm/CodeGen/LiveRegMatrix.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/Spiller.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/VirtRegMap.h>

extern "C" {
#include "learn/regalloc/moves.h"
}

using namespace llvm;
using namespace kernhone;

namespace {

using Registers = SmallVector<Register, 2>;

struct Crossing {
    // Several copies may go before one instruction, and then must be in this order.
    enum Stage { ARRIVING, WITHIN, LEAVING } stage;
    MachineBasicBlock *block;
    MachineBasicBlock::iterator before;
    bool enters;
};

class Surgeon {
  public:
    explicit Surgeon(const Survey &surveyed)
        : survey(surveyed), state(surveyed.state), info(state.function.getRegInfo()),
          target(*state.function.getSubtarget().getInstrInfo()) {}

    // Gives the parts inside the region, and leaves those outside it in `rest`.
    Registers split(Registers &rest, const code_region &region) {
        Registers inside, outside;
        for (Register whole : rest) split_one(whole, region, inside, outside);
        rest = outside;
        return inside;
    }

    void spill(Register victim) {
        if (!is_unallocated(victim)) return;
        VirtRegAuxInfo weights(state.function, state.intervals, state.assignments, state.loops,
                               state.frequencies);
        std::unique_ptr<Spiller> spiller(createInlineSpiller(
            {state.intervals, state.stacks, state.dominators, state.frequencies}, state.function,
            state.assignments, weights));
        SmallVector<Register> products;
        LiveRangeEdit edit(&state.intervals.getInterval(victim), products, state.function,
                           state.intervals, &state.assignments);
        spiller->spill(edit);
    }

    // Greedy may evict whatever can be spilled, so the holder is marked as one that cannot.
    void assign(Register holder, MCRegister physical) {
        if (!is_unallocated(holder) || !info.getRegClass(holder)->contains(physical) ||
            !info.isAllocatable(physical))
            return;
        LiveInterval &interval = state.intervals.getInterval(holder);
        state.matrix.invalidateVirtRegs();
        if (state.matrix.checkInterference(interval, physical) != LiveRegMatrix::IK_Free) return;
        interval.markNotSpillable();
        state.matrix.assign(interval, physical);
    }

    // Greedy sizes its tables by the highest register that it is given to allocate, yet looks up
    // those that were assigned for it too. So it is given one that is higher, and is never live.
    MachineInstr *add_highest_register() {
        Register highest = info.cloneVirtualRegister(survey.registers.front());
        state.assignments.grow();
        MachineBasicBlock &entry = state.function.front();
        MachineInstr *mention =
            BuildMI(entry, entry.begin(), DebugLoc(), target.get(TargetOpcode::KILL))
                .addReg(highest, RegState::Undef);
        state.intervals.InsertMachineInstrInMaps(*mention);
        state.intervals.createEmptyInterval(highest);
        return mention;
    }

  private:
    bool is_unallocated(Register each) const {
        return !info.reg_nodbg_empty(each) && state.intervals.hasInterval(each) &&
               !state.intervals.getInterval(each).empty() && !state.assignments.hasPhys(each);
    }

    bool is_inside(const code_region &region, SlotIndex index) const {
        return region_contains(&survey.result, &region, survey.position_of(index));
    }

    // False if a copy could be passed by: after a terminator, or where a call may throw.
    bool cross_within(const LiveInterval &interval, const code_region &region,
                      MachineBasicBlock &block, SmallVectorImpl<Crossing> &crossings) const {
        const machine_block *facts =
            block_of(&survey.result, survey.position_of(state.intervals.getMBBStartIdx(&block)));
        slot_span inside = region_in_block(&survey.result, &region, facts);
        for (auto [position, enters] :
             {std::pair(inside.start / 2, true), {inside.end / 2, false}}) {
            if (position <= facts->label || position > facts->last ||
                !interval.liveAt(survey.indexes[position]))
                continue;
            MachineInstr *next = state.intervals.getInstructionFromIndex(survey.indexes[position]);
            if (position > facts->terminator || (facts->is_abnormal && next->isPosition()) ||
                (facts->throws && state.intervals.isLiveOutOfMBB(interval, &block)))
                return false;
            crossings.push_back({Crossing::WITHIN, &block, next, enters});
        }
        return true;
    }

    // One copy at the block's start serves if all its edges cross. Otherwise each that does gets
    // one before it is taken, which does no harm on the other ways out of that predecessor.
    bool cross_into(const LiveInterval &interval, const code_region &region,
                    MachineBasicBlock &block, SmallVectorImpl<Crossing> &crossings) const {
        if (!state.intervals.isLiveInToMBB(interval, &block)) return true;
        bool enters = is_inside(region, state.intervals.getMBBStartIdx(&block));
        auto crosses = [&](const MachineBasicBlock *from) {
            return is_inside(region, state.intervals.getMBBEndIdx(from).getPrevSlot()) != enters;
        };
        if (none_of(block.predecessors(), crosses)) return true;
        if (block.isEHPad() || block.isInlineAsmBrIndirectTarget()) return false;
        if (all_of(block.predecessors(), crosses)) {
            crossings.push_back({Crossing::ARRIVING, &block, block.begin(), enters});
            return true;
        }
        for (MachineBasicBlock *from : make_filter_range(block.predecessors(), crosses)) {
            if (none_of(crossings, [&](const Crossing &other) {
                    return other.stage == Crossing::LEAVING && other.block == from;
                }))
                crossings.push_back({Crossing::LEAVING, from, from->getFirstTerminator(), enters});
        }
        return true;
    }

    void add_intervals(Register fresh, Register original, Registers &parts) {
        if (info.reg_nodbg_empty(fresh)) return;
        SmallVector<LiveInterval *> others;
        LiveInterval &first = state.intervals.createAndComputeVirtRegInterval(fresh);
        state.intervals.splitSeparateComponents(first, others);
        state.assignments.grow();
        others.push_back(&first);
        for (LiveInterval *part : others) {
            state.assignments.setIsSplitFromReg(part->reg(), original);
            info.recomputeRegClass(part->reg());
            parts.push_back(part->reg());
        }
    }

    void split_one(Register whole, const code_region &region, Registers &inside,
                   Registers &outside) {
        const LiveInterval &interval = state.intervals.getInterval(whole);
        SmallVector<Crossing> crossings;
        bool is_legal = !interval.hasSubRanges();
        for (MachineBasicBlock &block : state.function)
            is_legal = is_legal && cross_within(interval, region, block, crossings) &&
                       cross_into(interval, region, block, crossings);
        if (!is_legal) {
            outside.push_back(whole);
            return;
        }
        Register inner = info.cloneVirtualRegister(whole), outer = info.cloneVirtualRegister(whole);
        for (MachineOperand &operand : make_early_inc_range(info.reg_nodbg_operands(whole))) {
            SlotIndex index = state.intervals.getInstructionIndex(*operand.getParent());
            operand.setReg(is_inside(region, index) ? inner : outer);
            if (operand.isUse()) operand.setIsKill(false);
        }
        stable_sort(crossings, [](auto &left, auto &right) { return left.stage < right.stage; });
        for (const Crossing &crossing : crossings)
            state.intervals.InsertMachineInstrInMaps(
                *BuildMI(*crossing.block, crossing.before, DebugLoc(),
                         target.get(TargetOpcode::COPY), crossing.enters ? inner : outer)
                     .addReg(crossing.enters ? outer : inner));

        Register original = state.assignments.getOriginal(whole);
        Registers inner_parts, outer_parts;
        add_intervals(inner, original, inner_parts);
        add_intervals(outer, original, outer_parts);
        inside.append(inner_parts);
        outside.append(outer_parts);
        inner_parts.append(outer_parts);
        state.variables.splitRegister(whole, inner_parts, state.intervals);
        // The spiller reads the original's interval to tell which parts hold the same value.
        if (whole != original) state.intervals.removeInterval(whole);
    }

    const Survey &survey;
    const AllocatorState &state;
    MachineRegisterInfo &info;
    const TargetInstrInfo &target;
};

} // namespace

MachineInstr *kernhone::make_moves(const Survey &survey, const range_moves &moves) {
    if (!moves.list.count) return nullptr;
    Surgeon surgeon(survey);
    DenseMap<uint32_t, Registers> rests;
    SmallVector<std::pair<Register, uint32_t>> colours;
    for (const range_move &move : ArrayRef(moves.list.items, moves.list.count)) {
        if (!survey.result.ranges.items[move.range].can_move) continue;
        Registers &rest =
            rests.try_emplace(move.range, Registers{survey.registers[move.range]}).first->second;
        for (Register part :
             move.region.shape == REGION_WHOLE ? rest : surgeon.split(rest, move.region))
            colours.emplace_back(part, move.colour);
    }
    // Spilling can shorten and divide other ranges, so nothing is assigned until it is over.
    for (auto [part, colour] : colours)
        if (colour == COLOUR_MEMORY) surgeon.spill(part);
    for (auto [part, colour] : colours)
        if (colour != COLOUR_MEMORY && colour != COLOUR_GREEDYS) surgeon.assign(part, colour);
    return surgeon.add_highest_register();
}
