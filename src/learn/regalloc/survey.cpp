#include "learn/regalloc/survey.hpp"

#include <llvm/CodeGen/LiveIntervals.h>
#include <llvm/CodeGen/MachineBlockFrequencyInfo.h>
#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineLoopInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>

#include "learn/embed/machine/words.hpp"

using namespace llvm;
using namespace kernhone;

namespace {

template <typename List, typename Items> void point(List &list, const Items &items) {
    list.items = items.data();
    list.count = items.size();
}

template <typename List, typename Items>
void keep(List &list, const Items &items, BumpPtrAllocator &memory) {
    point(list, ArrayRef(items).copy(memory));
}

template <typename Test> uint32_t places_where(const register_class &kind, Test test) {
    uint32_t places = 0;
    for (size_t at = 0; at < kind.order.count; at++)
        places |= uint32_t{test(MCRegister(kind.order.items[at]))} << at;
    return places;
}

uint32_t clobbered_places(const register_class &kind, const uint32_t *mask) {
    return places_where(
        kind, [&](MCRegister physical) { return MachineOperand::clobbersPhysReg(mask, physical); });
}

// No copy can follow a terminator's result, and the rest have rules of their own for operands.
bool binds_operand(const MachineInstr &instruction, const MachineOperand &operand) {
    return (instruction.isTerminator() && operand.isDef()) || instruction.isBundled() ||
           is_contained({TargetOpcode::INLINEASM_BR, TargetOpcode::STATEPOINT,
                         TargetOpcode::PATCHPOINT, TargetOpcode::STACKMAP},
                        instruction.getOpcode());
}

} // namespace

Survey::Survey(const AllocatorState &allocator, const RegisterClassInfo &class_orders)
    : state(allocator), orders(class_orders) {
    read_blocks();
    read_flow();
    const MachineRegisterInfo &info = state.function.getRegInfo();
    range_numbers.assign(info.getNumVirtRegs(), NOWHERE);
    for (unsigned at = 0; at < info.getNumVirtRegs(); at++) {
        Register each = Register::index2VirtReg(at);
        if (info.reg_nodbg_empty(each) || !state.intervals.hasInterval(each)) continue;
        range_numbers[at] = registers.size();
        registers.push_back(each);
    }
    physicals.resize(info.getTargetRegisterInfo()->getNumRegs());
    for (Register each : registers) ranges.push_back(read_range(each));
    point(result.blocks, blocks);
    point(result.loops, loops);
    point(result.ranges, ranges);
    point(result.classes, classes);
    point(result.registers, physicals);
    point(result.block_at, block_at);
    point(result.calls, calls);
    read_registers();
}

void Survey::read_blocks() {
    for (const MachineBasicBlock &block : state.function) {
        machine_block facts{};
        facts.label = indexes.size();
        facts.terminator = NOWHERE;
        indexes.push_back(state.intervals.getMBBStartIdx(&block));
        for (const MachineInstr &instruction : block) {
            if (instruction.isDebugOrPseudoInstr()) continue;
            uint32_t position = indexes.size();
            if (instruction.isTerminator()) facts.terminator = std::min(facts.terminator, position);
            if (instruction.isCall() && !instruction.isReturn()) calls.push_back(position);
            indexes.push_back(state.intervals.getInstructionIndex(instruction));
        }
        facts.last = indexes.size() - 1;
        facts.terminator = std::min(facts.terminator, facts.last + 1);
        facts.frequency =
            static_cast<float>(state.frequencies.getBlockFreqRelativeToEntryBlock(&block));
        facts.is_abnormal = block.isEHPad() || block.isInlineAsmBrIndirectTarget();
        facts.throws = block.hasEHPadSuccessor() || block.mayHaveInlineAsmBr();
        block_at.resize(indexes.size(), blocks.size());
        blocks.push_back(facts);
    }
    indexes.push_back(state.intervals.getMBBEndIdx(&state.function.back()));
}

void Survey::read_flow() {
    auto number_of = [&](const MachineBasicBlock *block) {
        return block_at[position_of(state.intervals.getMBBStartIdx(block))];
    };
    DenseMap<const MachineLoop *, uint32_t> loop_numbers = {{nullptr, NOWHERE}};
    for (const MachineLoop *loop : state.loops.getLoopsInPreorder()) {
        loop_numbers[loop] = loops.size();
        loops.push_back({number_of(loop->getHeader()), loop_numbers.lookup(loop->getParentLoop()),
                         loop->getLoopDepth()});
    }
    state.dominators.updateDFSNumbers();
    for (auto [block, facts] : zip(state.function, blocks)) {
        facts.loop = loop_numbers.lookup(state.loops.getLoopFor(&block));
        if (const MachineDomTreeNode *node = state.dominators.getNode(&block)) {
            facts.enter = node->getDFSNumIn();
            facts.leave = node->getDFSNumOut();
        }
        keep(facts.predecessors, to_vector(map_range(block.predecessors(), number_of)), memory);
    }
}

// Cells are LLVM's register units, numbered afresh so that those in use fit in a word. If there
// are too many, some registers seem to overlap that do not.
void Survey::read_registers() {
    const MachineRegisterInfo &info = state.function.getRegInfo();
    const TargetRegisterInfo &target = *info.getTargetRegisterInfo();
    DenseMap<unsigned, unsigned> cell_numbers;
    for (register_class &kind : classes) {
        register_cells cells = 0;
        for (uint16_t physical : ArrayRef(kind.order.items, kind.order.count)) {
            for (MCRegUnit unit : target.regunits(physical)) {
                if (target.isArtificialRegUnit(unit)) continue;
                auto cell =
                    cell_numbers.try_emplace(static_cast<unsigned>(unit), cell_numbers.size());
                physicals[physical].cells |= register_cells{1} << cell.first->second % 128;
            }
            physicals[physical].is_callee_saved =
                orders.getLastCalleeSavedAlias(physical).isValid();
            cells |= physicals[physical].cells;
        }
        kind.bank =
            find_if(banks, [&](register_cells bank) { return bank & cells; }) - banks.begin();
        kind.bank = std::min<uint32_t>(kind.bank, MOST_BANKS - 1);
        if (kind.bank == banks.size()) banks.push_back(0);
        banks[kind.bank] |= cells;
    }
}

uint32_t Survey::read_class(const TargetRegisterClass *kind) {
    auto [found, is_new] = class_numbers.try_emplace(kind, classes.size());
    if (!is_new) return found->second;
    register_class facts{};
    keep(facts.order, orders.getOrder(kind).take_front(MOST_REGISTERS), memory);
    facts.bits = 8 * state.function.getSubtarget().getRegisterInfo()->getSpillSize(*kind);
    uint32_t clobbered = 0;
    const uint32_t *previous = nullptr;
    for (const uint32_t *mask : state.intervals.getRegMaskBits())
        if (std::exchange(previous, mask) != mask) clobbered |= clobbered_places(facts, mask);
    facts.preserved = facts.order.count - popcount(clobbered);
    classes.push_back(facts);
    return found->second;
}

live_range Survey::read_range(Register virtual_register) {
    const LiveInterval &interval = state.intervals.getInterval(virtual_register);
    live_range range{};
    range.register_class = read_class(state.function.getRegInfo().getRegClass(virtual_register));
    range.can_move = !interval.empty();
    range.can_split = !interval.hasSubRanges();
    SmallVector<slot_span> spans;
    for (const LiveRange::Segment &segment : interval) {
        slot_span rest = span_of(segment.start, segment.end);
        if (!spans.empty()) rest.start = std::max(rest.start, spans.back().end);
        while (rest.start < rest.end) {
            const machine_block &block = blocks[block_at[rest.start / 2]];
            uint32_t end = std::min(rest.end, 2 * block.last + 2);
            bool goes_on =
                !spans.empty() && spans.back().end == rest.start && rest.start != 2 * block.label;
            if (goes_on) rest.start = spans.pop_back_val().start;
            spans.push_back({rest.start, end});
            rest.start = end;
        }
    }
    keep(range.spans, spans, memory);
    read_uses(virtual_register, range);
    return range;
}

void Survey::read_uses(Register virtual_register, live_range &range) {
    const TargetInstrInfo &target = *state.function.getSubtarget().getInstrInfo();
    SmallVector<range_use> uses;
    range.is_rematerialisable = true;
    for (const MachineOperand &operand :
         state.function.getRegInfo().reg_nodbg_operands(virtual_register)) {
        const MachineInstr &instruction = *operand.getParent();
        if (binds_operand(instruction, operand)) range.can_move = false;
        if (operand.isDef() && !target.isReMaterializable(instruction))
            range.is_rematerialisable = false;
        range_use use = {position_of(state.intervals.getInstructionIndex(instruction)),
                         operand.readsReg(), operand.isDef(), NOWHERE, 0};
        if (instruction.isCopy()) {
            Register partner = instruction.getOperand(operand.isDef()).getReg();
            use.partner_range = range_of(partner);
            use.partner_register = partner.isPhysical() ? partner.id() : 0;
        }
        uses.push_back(use);
    }
    stable_sort(uses, [](auto &left, auto &right) { return left.position < right.position; });
    SmallVector<range_use> merged;
    for (const range_use &use : uses) {
        if (merged.empty() || merged.back().position != use.position) merged.push_back(use);
        merged.back().reads |= use.reads;
        merged.back().writes |= use.writes;
    }
    keep(range.uses, merged, memory);
}

void Survey::add_obstacles() {
    LiveIntervals &intervals = state.intervals;
    const TargetRegisterInfo &target = *state.function.getSubtarget().getRegisterInfo();
    SmallVector<MCRegUnit> computed;
    for (register_class &kind : classes) {
        SmallVector<obstacle> obstacles;
        for (auto [index, mask] : zip(intervals.getRegMaskSlots(), intervals.getRegMaskBits())) {
            uint32_t slot = 2 * position_of(index) + 1;
            obstacles.push_back({{slot, slot + 1}, clobbered_places(kind, mask)});
        }
        for (size_t at = 0; at < kind.order.count; at++)
            for (MCRegUnit unit : target.regunits(kind.order.items[at])) {
                if (!intervals.getCachedRegUnit(unit)) computed.push_back(unit);
                for (const LiveRange::Segment &segment : intervals.getRegUnit(unit))
                    obstacles.push_back({span_of(segment.start, segment.end), 1u << at});
            }
        keep(kind.obstacles, obstacles, memory);
    }
    // Greedy must find things as it would have.
    for (MCRegUnit unit : computed) intervals.removeRegUnit(unit);
}

void Survey::add_embeddings(const kernhone_vocabulary *vocabulary) {
    embeddings.resize(block_at.size() * MACHINE_DIMENSION);
    for (size_t position = 0; position < block_at.size(); position++) {
        const MachineInstr *instruction =
            state.intervals.getInstructionFromIndex(indexes[position]);
        if (!instruction) continue;
        machine_words words = words_of(*instruction);
        double vector[MACHINE_DIMENSION] = {};
        machine_words_embed(&words, vocabulary, nullptr, vector);
        transform(vector, &embeddings[position * MACHINE_DIMENSION],
                  [](double value) { return static_cast<float>(value); });
    }
    point(result.embeddings, embeddings);
}

uint32_t Survey::position_of(SlotIndex index) const {
    return upper_bound(indexes, index.getDeadSlot()) - indexes.begin() - 1;
}

slot_span Survey::span_of(SlotIndex start, SlotIndex end) const {
    auto slot_of = [&](SlotIndex index, bool is_end) {
        uint32_t position = position_of(index);
        if (!SlotIndex::isSameInstr(index, indexes[position]) || index.isDead())
            return 2 * position + 2;
        return 2 * position + (index.isRegister() || (is_end && index.isEarlyClobber()));
    };
    return {slot_of(start, false), slot_of(end, true)};
}

uint32_t Survey::range_of(Register virtual_register) const {
    return virtual_register.isVirtual() && virtual_register.virtRegIndex() < range_numbers.size()
               ? range_numbers[virtual_register.virtRegIndex()]
               : NOWHERE;
}
