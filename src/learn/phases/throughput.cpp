// An instruction costs its reciprocal throughput in the target's scheduling model, a taken branch
// and a call cost a little more, and a block counts as often as LLVM expects it to run. A function
// bears the cost of those that it calls, so inlining and outlining are judged fairly.
#include "learn/phases/throughput.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/CodeGen/MachineBlockFrequencyInfo.h>
#include <llvm/CodeGen/MachineBranchProbabilityInfo.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/TargetSchedule.h>
#include <llvm/IR/Function.h>

#include <cmath>

using namespace llvm;

namespace {

constexpr double CALL_CYCLES = 2, TAKEN_BRANCH_CYCLES = 1;
constexpr unsigned DEEPEST_CALL = 200;

struct Cost {
    double cycles = 0;
    SmallVector<std::pair<const Function *, double>> calls; // with their frequencies
    enum { OWN, SUMMING, WITH_CALLS } state = OWN;
};

double instruction_cycles(const TargetSchedModel &model, const MachineInstr &instruction) {
    if (instruction.isMetaInstruction()) return 0;
    double least = 1.0 / std::max(model.getIssueWidth(), 1u), cycles = least;
    if (model.hasInstrSchedModel() && model.resolveSchedClass(&instruction)->isValid())
        cycles = model.computeReciprocalThroughput(&instruction);
    return std::max(cycles, least) + (instruction.isCall() ? CALL_CYCLES : 0);
}

class ThroughputEstimator : public MachineFunctionPass {
  public:
    static char ID;
    explicit ThroughputEstimator(double *cycles) : MachineFunctionPass(ID), result(cycles) {}

    StringRef getPassName() const override {
        return "Kernhone's throughput estimate";
    }

    void getAnalysisUsage(AnalysisUsage &usage) const override {
        usage.addRequired<MachineBlockFrequencyInfoWrapperPass>();
        usage.addRequired<MachineBranchProbabilityInfoWrapperPass>();
        usage.setPreservesAll();
        MachineFunctionPass::getAnalysisUsage(usage);
    }

    bool runOnMachineFunction(MachineFunction &function) override {
        auto &frequencies = getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
        auto &branches = getAnalysis<MachineBranchProbabilityInfoWrapperPass>().getMBPI();
        TargetSchedModel model;
        model.init(&function.getSubtarget());
        Cost &cost = costs[&function.getFunction()];
        for (const MachineBasicBlock &block : function) {
            double frequency = frequencies.getBlockFreqRelativeToEntryBlock(&block);
            for (const MachineInstr &instruction : block.instrs()) {
                cost.cycles += frequency * instruction_cycles(model, instruction);
                if (!instruction.isCall()) continue;
                for (const MachineOperand &operand : instruction.operands())
                    if (operand.isGlobal() && isa<Function>(operand.getGlobal()))
                        cost.calls.emplace_back(cast<Function>(operand.getGlobal()), frequency);
            }
            for (const MachineBasicBlock *next : block.successors()) {
                if (block.isLayoutSuccessor(next)) continue;
                BranchProbability taken = branches.getEdgeProbability(&block, next);
                cost.cycles += frequency * TAKEN_BRANCH_CYCLES * taken.getNumerator() /
                               BranchProbability::getDenominator();
            }
        }
        return false;
    }

    // Nobody knows which entry point is hot. Summing roots keeps the deepest nest of loops from
    // drowning all the rest.
    bool doFinalization(Module &) override {
        double sum = 0;
        for (auto &[function, cost] : costs)
            if (!function->hasLocalLinkage() || function->hasAddressTaken())
                sum += std::sqrt(with_calls(cost, 0));
        *result = sum * sum;
        return false;
    }

  private:
    double with_calls(Cost &cost, unsigned depth) {
        if (cost.state == Cost::SUMMING) return 0;
        if (cost.state == Cost::WITH_CALLS || depth == DEEPEST_CALL) return cost.cycles;
        cost.state = Cost::SUMMING;
        for (auto [callee, frequency] : cost.calls)
            if (auto found = costs.find(callee); found != costs.end())
                cost.cycles += frequency * with_calls(found->second, depth + 1);
        cost.state = Cost::WITH_CALLS;
        return cost.cycles;
    }

    double *result;
    MapVector<const Function *, Cost> costs;
};

char ThroughputEstimator::ID;

} // namespace

Pass *kernhone::create_throughput_estimator(double *cycles) {
    return new ThroughputEstimator(cycles);
}
