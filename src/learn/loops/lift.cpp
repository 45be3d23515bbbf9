#include "learn/loops/lift.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "learn/loops/kinds.hpp"

using namespace llvm;
using namespace kernhone::loops;

namespace {

// With this, no distance within a strip overflows even 32 bits.
constexpr int64_t LONGEST_STRIDE = 1 << 20;
constexpr unsigned MOST_INSTRUCTIONS = 8 * MOST_OPERATIONS, MANY_TRIPS = 1 << 16;

// Operations are made on demand, from the stores and the carries backwards, so that addresses, the
// exit test and dead code make none. They are then numbered in the order of the IR.
class Lifter {
  public:
    Lifter(Loop &innermost, FunctionAnalysisManager &manager, Lifted &result)
        : loop(innermost), function(*loop.getHeader()->getParent()), analyses(manager),
          evolution(analyses.getResult<ScalarEvolutionAnalysis>(function)),
          tree(analyses.getResult<DominatorTreeAnalysis>(function)),
          target(analyses.getResult<TargetIRAnalysis>(function)), lifted(result),
          body(result.body) {}

    const char *run() {
        if (const char *obstacle = check_shape()) return obstacle;
        if (const char *obstacle = read_instructions()) return obstacle;
        if (const char *obstacle = count_trips()) return obstacle;
        for (Instruction *instruction : instructions)
            if (isa<StoreInst>(instruction) ||
                (is_header_phi(instruction) && !is_induction(instruction)))
                input_of(instruction);
        for (size_t at = 0; at < carries.size(); at++) {
            Input source = input_of(carries[at]->getIncomingValueForBlock(loop.getLoopLatch()));
            drafts[input_of(carries[at]).operation].origin.inputs = {source};
        }
        if (drafts.size() > MOST_OPERATIONS) return "it has more than 128 operations";
        number_operations();
        find_aliases();
        return nullptr;
    }

  private:
    struct Draft {
        Origin origin;
        operation facts;
        unsigned position;
    };

    Loop &loop;
    Function &function;
    FunctionAnalysisManager &analyses;
    ScalarEvolution &evolution;
    DominatorTree &tree;
    TargetTransformInfo &target;
    Lifted &lifted;
    struct body &body;
    SmallVector<Instruction *> instructions;
    SmallVector<PHINode *> carries;
    SmallVector<Draft, 0> drafts;
    DenseMap<const Value *, unsigned> positions;
    DenseMap<const Value *, Input> inputs; // for a block, whether it runs
    DenseMap<std::pair<BasicBlock *, BasicBlock *>, Input> edges;

    const char *check_shape() const {
        if (!getOptionalBoolLoopAttribute(&loop, DISTRIBUTE_OPTION).value_or(true))
            return "it is marked not to be distributed";
        if (hasVectorizeTransformation(&loop) != TM_Unspecified || loop.isAnnotatedParallel() ||
            hasUnrollTransformation(&loop) & TM_Enable)
            return "a pragma or an earlier pass has said how to vectorise or unroll it";
        BasicBlock *entry = loop.getLoopPredecessor(), *latch = loop.getLoopLatch();
        if (!entry || !isa<BranchInst, SwitchInst, InvokeInst>(entry->getTerminator()))
            return "it has more than one way in";
        if (!latch || loop.getExitingBlock() != latch)
            return "it has an exit other than at its end";
        return nullptr;
    }

    const char *read_instructions() {
        LoopBlocksRPO blocks(&loop);
        blocks.perform(&analyses.getResult<LoopAnalysis>(function));
        for (BasicBlock *block : blocks) {
            auto is_ahead = [&](BasicBlock *from) {
                return !positions.contains(from->getTerminator());
            };
            if (block != loop.getHeader() && any_of(predecessors(block), is_ahead))
                return "its branches form a cycle of their own";
            for (Instruction &instruction : *block) {
                if (const char *obstacle = obstacle_in(instruction)) return obstacle;
                if (instructions.size() == MOST_INSTRUCTIONS)
                    return "it has more than 128 operations";
                positions[&instruction] = instructions.size();
                instructions.push_back(&instruction);
                lifted.has_own_scopes |= isa<NoAliasScopeDeclInst>(instruction);
                body.has_live_out |= any_of(instruction.users(), [&](User *user) {
                    return !loop.contains(cast<Instruction>(user));
                });
            }
        }
        for (PHINode &phi : loop.getHeader()->phis())
            if (const SCEVAddRecExpr *recurrence = affine(&phi))
                lifted.inductions.emplace_back(&phi, recurrence->getStepRecurrence(evolution));
        return nullptr;
    }

    const char *count_trips() {
        lifted.backedges = evolution.getBackedgeTakenCount(&loop);
        if (isa<SCEVCouldNotCompute>(lifted.backedges) || !is_known_before(lifted.backedges) ||
            evolution.getTypeSizeInBits(lifted.backedges->getType()) > 64)
            return "its number of iterations is not known when it starts";
        unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
        body.trips = trips < MANY_TRIPS ? static_cast<int>(trips) : 0;
        body.strip = strip_for(body.trips);
        if (body.trips && body.trips < body.strip + body.has_live_out)
            return "it has too few iterations";
        return nullptr;
    }

    bool is_known_before(const SCEV *expression) const {
        auto is_of_other_loop = [&](const SCEV *part) {
            const auto *recurrence = dyn_cast<SCEVAddRecExpr>(part);
            return recurrence && !recurrence->getLoop()->contains(&loop);
        };
        return evolution.isLoopInvariant(expression, &loop) &&
               evolution.properlyDominates(expression, loop.getHeader()) &&
               !SCEVExprContains(expression, is_of_other_loop) &&
               SCEVExpander(evolution, "strip").isSafeToExpand(expression);
    }

    const SCEVAddRecExpr *affine(Value *value) const {
        if (!evolution.isSCEVable(value->getType())) return nullptr;
        const auto *found = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(value));
        bool is_affine = found && found->getLoop() == &loop && found->isAffine() &&
                         is_known_before(found->getStepRecurrence(evolution));
        return is_affine ? found : nullptr;
    }

    bool is_header_phi(const Instruction *instruction) const {
        return isa<PHINode>(instruction) && instruction->getParent() == loop.getHeader();
    }

    bool is_induction(const Instruction *instruction) const {
        return is_contained(make_first_range(lifted.inductions), instruction);
    }

    bool always_runs(const BasicBlock *block) const {
        return tree.dominates(block, loop.getLoopLatch());
    }

    Input constant(bool truth) const {
        return {ABSENT, ConstantInt::getBool(function.getContext(), truth)};
    }

    Input add(Origin origin, operation facts, const Instruction *place) {
        facts.share = always_runs(place->getParent()) ? 1 : 0.5;
        drafts.push_back({std::move(origin), facts, positions.lookup(place)});
        return {static_cast<int>(drafts.size()) - 1};
    }

    static operation blank(operation_kind kind, int bytes) {
        operation facts = {};
        facts.kind = kind;
        facts.bytes = bytes;
        facts.guard = facts.previous = facts.stream = ABSENT;
        return facts;
    }

    // These give no poison unless the side that they take does, so a branch that did not run is
    // harmless to the guards.
    Input select(Input condition, Input yes, Input no, const Instruction *place,
                 const PHINode *phi = nullptr) {
        Type *type = phi ? phi->getType() : Type::getInt1Ty(function.getContext());
        Input made = add({nullptr, type, {condition, yes, no}},
                         blank(OPERATION_SELECT, phi ? bytes_of(*phi) : 1), place);
        drafts.back().facts.share = 0;
        return made;
    }

    Input is_taken(BasicBlock *from, BasicBlock *to) {
        if (auto found = edges.find({from, to}); found != edges.end()) return found->second;
        auto *branch = cast<BranchInst>(from->getTerminator());
        Input taken = runs(from);
        if (branch->isConditional() && branch->getSuccessor(0) != branch->getSuccessor(1)) {
            Input condition = input_of(branch->getCondition());
            if (branch->getSuccessor(1) == to)
                condition = select(condition, constant(false), constant(true), branch);
            bool is_enough = always_runs(from) && !condition.invariant;
            taken = is_enough ? condition : select(taken, condition, constant(false), branch);
        }
        return edges[{from, to}] = taken;
    }

    // An operation, unless the block always runs.
    Input runs(BasicBlock *block) {
        if (always_runs(block)) return constant(true);
        if (auto found = inputs.find(block); found != inputs.end()) return found->second;
        std::optional<Input> any;
        for (BasicBlock *from : in_order(predecessors(block))) {
            Input taken = is_taken(from, block);
            any = any ? select(*any, constant(true), taken, from->getTerminator()) : taken;
        }
        return inputs[block] = any.value_or(constant(false));
    }

    // The order of predecessors is that of a list of uses, which printing the IR does not keep.
    template <typename Blocks> SmallVector<BasicBlock *> in_order(Blocks blocks) const {
        SmallVector<BasicBlock *> sorted(blocks);
        sort(sorted, [&](BasicBlock *a, BasicBlock *b) {
            return positions.lookup(a->getTerminator()) < positions.lookup(b->getTerminator());
        });
        return sorted;
    }

    Input blend(PHINode &phi) {
        SmallVector<BasicBlock *> sources = in_order(phi.blocks());
        Input value = input_of(phi.getIncomingValueForBlock(sources.front()));
        for (BasicBlock *from : drop_begin(sources)) {
            Input taken = is_taken(from, phi.getParent());
            value = select(taken, input_of(phi.getIncomingValueForBlock(from)), value, &phi, &phi);
        }
        return value;
    }

    void join_stream(Instruction &access, operation &facts) {
        Value *address = getLoadStorePointerOperand(&access);
        const SCEV *start = evolution.getSCEV(address);
        int64_t stride = 0;
        if (const SCEVAddRecExpr *recurrence = affine(address)) {
            const auto *step = dyn_cast<SCEVConstant>(recurrence->getStepRecurrence(evolution));
            if (!step || step->getAPInt().abs().ugt(LONGEST_STRIDE)) return;
            stride = step->getAPInt().getSExtValue();
            start = recurrence->getStart();
        }
        if (!is_known_before(start) || body.stream_count == MOST_OPERATIONS) return;
        int64_t near = (std::abs(stride) + 8) * LONGEST_STRIP;
        for (facts.stream = 0; facts.stream < body.stream_count; facts.stream++) {
            stream &known = body.streams[facts.stream];
            if (known.stride != stride) continue;
            std::optional<APInt> gap =
                evolution.computeConstantDifference(start, lifted.stream_starts[facts.stream]);
            if (!gap || gap->abs().ugt(near)) continue;
            facts.offset = gap->getSExtValue();
            known.low = std::min(known.low, facts.offset);
            known.high = std::max(known.high, facts.offset + facts.bytes);
            return;
        }
        body.streams[body.stream_count++] = {stride, 0, facts.bytes};
        lifted.stream_starts.push_back(start);
    }

    Input translate(Instruction &instruction) {
        Origin origin = {&instruction, instruction.getType(), {}};
        operation facts = blank(kind_of(instruction), bytes_of(instruction));
        if (auto *phi = dyn_cast<PHINode>(&instruction)) {
            if (!is_header_phi(phi)) return blend(*phi);
            facts.kind = is_induction(phi) ? OPERATION_INDUCTION : OPERATION_CARRY;
            if (facts.kind == OPERATION_CARRY) carries.push_back(phi);
            return add(origin, facts, phi);
        }
        facts.fold = fold_of(instruction, target);
        if (is_access(&facts)) join_stream(instruction, facts);
        // An access has its address last.
        for (Use &operand : instruction.operands()) {
            bool is_in_stream = facts.stream != ABSENT && &operand + 1 == instruction.op_end();
            origin.inputs.push_back(is_in_stream ? Input() : input_of(operand));
        }
        if (is_access(&facts) ||
            !isSafeToSpeculativelyExecuteWithVariableReplaced(&instruction, false))
            facts.guard = runs(instruction.getParent()).operation;
        return add(origin, facts, &instruction);
    }

    Input input_of(Value *value) {
        if (loop.isLoopInvariant(value)) return {ABSENT, value};
        if (auto found = inputs.find(value); found != inputs.end()) return found->second;
        Input made = translate(*cast<Instruction>(value));
        return inputs[value] = made;
    }

    void number_operations() {
        SmallVector<int> order = to_vector(seq(static_cast<int>(drafts.size()))), numbers = order;
        stable_sort(order, [&](int a, int b) { return drafts[a].position < drafts[b].position; });
        for (auto [number, draft] : enumerate(order)) numbers[draft] = static_cast<int>(number);
        for (int at : order) {
            auto &[origin, facts, position] = drafts[at];
            if (facts.guard != ABSENT) facts.inputs |= BIT(facts.guard = numbers[facts.guard]);
            for (Input &input : origin.inputs) {
                if (input.operation == ABSENT) continue;
                input.operation = numbers[input.operation];
                if (facts.kind == OPERATION_CARRY)
                    facts.previous = input.operation;
                else
                    facts.inputs |= BIT(input.operation);
            }
            body.operations[body.operation_count++] = facts;
            lifted.origins.push_back(origin);
        }
    }

    // All that the access may touch, in any iteration.
    MemoryLocation reach_of(int at) const {
        Instruction *access = lifted.origins[at].instruction;
        AAMDNodes tags = access->getAAMetadata();
        if (lifted.has_own_scopes) tags.Scope = tags.NoAlias = nullptr;
        return MemoryLocation::getBeforeOrAfter(getLoadStorePointerOperand(access), tags);
    }

    void find_aliases() {
        BatchAAResults aliases(analyses.getResult<AAManager>(function));
        aliases.enableCrossIterationMode();
        for (int late = 0; late < body.operation_count; late++)
            for (int early = 0; early < late; early++) {
                operation &a = body.operations[early], &b = body.operations[late];
                if (is_access(&a) && is_access(&b) &&
                    (a.kind == OPERATION_STORE || b.kind == OPERATION_STORE) &&
                    !aliases.isNoAlias(reach_of(early), reach_of(late)))
                    b.may_alias |= BIT(early);
            }
    }
};

} // namespace

const char *kernhone::loops::lift(Loop &loop, FunctionAnalysisManager &analyses, Lifted &lifted) {
    lifted.loop = &loop;
    return Lifter(loop, analyses, lifted).run();
}

void kernhone::loops::ask_vectoriser(Lifted &lifted, FunctionAnalysisManager &analyses) {
    Function &function = *lifted.loop->getHeader()->getParent();
    const TargetTransformInfo &target = analyses.getResult<TargetIRAnalysis>(function);
    uint64_t width = target.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector);
    lifted.body.vector_bytes = static_cast<int>(std::max<uint64_t>(width, 128) / 8);
    Type *floats = FixedVectorType::get(Type::getFloatTy(function.getContext()), 4);
    lifted.body.has_masks = target.isLegalMaskedStore(floats, Align(4), 0);

    const LoopAccessInfo &accesses =
        analyses.getResult<LoopAccessAnalysis>(function).getInfo(*lifted.loop);
    if (!accesses.canVectorizeMemory() ||
        accesses.hasLoadStoreDependenceInvolvingLoopInvariantAddress())
        return;
    const MemoryDepChecker &checker = accesses.getDepChecker();
    width = std::min<uint64_t>(lifted.body.vector_bytes * 8, checker.getMaxSafeVectorWidthInBits());
    if (!checker.isSafeForAnyStoreLoadForwardDistances())
        width = std::min(width, checker.getStoreLoadForwardSafeDistanceInBits());
    lifted.body.plain_vector_bytes = static_cast<int>(bit_floor(width) / 8);
}
