// Where the policy meets LLVM's code generator, in any host: three passes around greedy.
//
//     Chooser      before greedy       searches, then makes the best moves
//     Auditor      after it            in a trial, notes where the cost lies
//     Reporter     before the prologue counts the cost; a trial ends here
//
// A trial is a fork of the chooser that returns early, so it runs the very passes that the
// compiler itself will.
#include <llvm/CodeGen/LiveDebugVariables.h>
#include <llvm/CodeGen/LiveIntervals.h>
#include <llvm/CodeGen/LiveRegMatrix.h>
#include <llvm/CodeGen/LiveStacks.h>
#include <llvm/CodeGen/MachineBlockFrequencyInfo.h>
#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineLoopInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/RegAllocRegistry.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/CodeGen/VirtRegMap.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/LLVMRemarkStreamer.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Format.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>

#include "learn/plugin/decision.hpp"
#include "learn/regalloc/surgery.hpp"
#include "learn/regalloc/tally.hpp"

extern "C" {
#include "learn/phases/compiler.h"
#include "learn/regalloc/allowance.h"
#include "learn/regalloc/tries.h"
}

using namespace llvm;
using namespace kernhone;

namespace {

// One function, from the chooser to the reporter.
struct Case {
    Case(const AllocatorState &state, const RegisterClassInfo &classes) : survey(state, classes) {}
    Case(const Case &) = delete;

    ~Case() {
        tries_free(&search);
    }

    Survey survey;
    Tally tally{survey.state.function};
    tries search{};
    bool is_trial = false;
    MachineInstr *scaffold = nullptr;
    ledger books{};
};

thread_local std::unique_ptr<Case> open_case;

// A trial says nothing, and an error such as a want of registers only ends it.
struct TrialDiagnostics : DiagnosticHandler {
    bool handleDiagnostics(const DiagnosticInfo &diagnostic) override {
        if (diagnostic.getSeverity() == DS_Error) tries_report(&open_case->search, nullptr);
        return true;
    }
};

void become_trial(MachineFunction &function) {
    open_case->is_trial = true;
    // This skips the verifier, which would otherwise veto a bad move instead of reporting it.
    function.getProperties().setFailsVerification();
    LLVMContext &context = function.getFunction().getContext();
    compiler_leave_host();
    context.setLLVMRemarkStreamer(nullptr);
    context.setDiagnosticHandler(std::make_unique<TrialDiagnostics>());
}

// Why greedy must have this function to itself, if it must.
const char *hindrance(const MachineFunction &function) {
    static const std::string too_large =
        "it has more than " + std::to_string(MOST_INSTRUCTIONS) + " instructions";
    size_t count = 0;
    for (const MachineBasicBlock &block : function)
        count +=
            count_if(block, [](const MachineInstr &each) { return !each.isDebugOrPseudoInstr(); });
    if (count > MOST_INSTRUCTIONS) return too_large.c_str();
    if (function.hasEHFunclets()) return "it has funclets";
    // x86's tiles get their shapes as greedy assigns them.
    constexpr unsigned WIDEST_REGISTER_BYTES = 64;
    const MachineRegisterInfo &info = function.getRegInfo();
    for (unsigned at = 0; at < info.getNumVirtRegs(); at++)
        if (Register each = Register::index2VirtReg(at);
            !info.reg_nodbg_empty(each) && info.getTargetRegisterInfo()->getSpillSize(
                                               *info.getRegClass(each)) > WIDEST_REGISTER_BYTES)
            return "it uses matrix registers";
    return nullptr;
}

template <typename Self> class HookPass : public MachineFunctionPass {
    friend Self;
    HookPass() : MachineFunctionPass(ID) {}

  public:
    static inline char ID;

    void getAnalysisUsage(AnalysisUsage &usage) const override {
        Self::require(usage);
        usage.setPreservesAll();
        MachineFunctionPass::getAnalysisUsage(usage);
    }
};

class Chooser : public HookPass<Chooser> {
  public:
    static void require(AnalysisUsage &usage) {
        usage.addRequired<LiveIntervalsWrapperPass>()
            .addRequired<LiveRegMatrixWrapperLegacy>()
            .addRequired<VirtRegMapWrapperLegacy>()
            .addRequired<LiveStacksWrapperLegacy>()
            .addRequired<LiveDebugVariablesWrapperLegacy>()
            .addRequired<MachineDominatorTreeWrapperPass>()
            .addRequired<MachineLoopInfoWrapperPass>()
            .addRequired<MachineBlockFrequencyInfoWrapperPass>();
    }

    bool doInitialization(Module &module) override {
        allowed = allowance_for(module.getInstructionCount());
        return MachineFunctionPass::doInitialization(module);
    }

    bool runOnMachineFunction(MachineFunction &function) override {
        trials = 0;
        bool has_changed = choose(function);
        allowance_spend(&allowed, function.getFunction().getInstructionCount(), trials);
        return has_changed;
    }

    bool doFinalization(Module &module) override {
        advisor_close(&model);
        kernhone_vocabulary__free(std::exchange(vocabulary, nullptr));
        return MachineFunctionPass::doFinalization(module);
    }

  private:
    bool choose(MachineFunction &function) {
        const Function &source = function.getFunction();
        if (has_failed || source.hasOptNone() || !runs_greedy() ||
            !settings::is_chosen(regalloc_policy, !source.hasOptSize()))
            return false;
        if (const char *reason = hindrance(function)) {
            explain(regalloc_policy,
                    {source, {}, false, std::string("left to greedy, since ") + reason});
            return false;
        }
        classes.runOnMachineFunction(function);
        open_case = std::make_unique<Case>(state_of(function), classes);
        error fault;
        tries_status status = search(*open_case, fault);
        if (status == TRIES_IN_TRIAL) become_trial(function);
        if ((has_failed = status == TRIES_FAILED))
            report_error(*function.getFunction().getParent(), regalloc_policy, fault.message);
        const tries &search = open_case->search;
        trials = search.trials;
        if (status != TRIES_IN_TRIAL && (has_failed || !search.spills)) {
            open_case.reset();
            return false;
        }
        open_case->scaffold = make_moves(
            open_case->survey, open_case->is_trial ? search.trying : search.standing.moves);
        return open_case->scaffold;
    }

    // It reads the option itself, since a plugin has its own, empty, registry of allocators.
    bool runs_greedy() {
        using Maker = RegisterRegAlloc::FunctionPassCtor;
        const auto *option =
            static_cast<cl::opt<Maker, false, RegisterPassParser<RegisterRegAlloc>> *>(
                cl::getRegisteredOptions().lookup("regalloc"));
        return getAnalysisIfAvailable<TargetPassConfig>()->usingDefaultRegAlloc() ||
               (option && option->getValue() == Maker{createGreedyRegisterAllocator});
    }

    AllocatorState state_of(MachineFunction &function) {
        return {function,
                getAnalysis<LiveIntervalsWrapperPass>().getLIS(),
                getAnalysis<LiveRegMatrixWrapperLegacy>().getLRM(),
                getAnalysis<VirtRegMapWrapperLegacy>().getVRM(),
                getAnalysis<LiveStacksWrapperLegacy>().getLS(),
                getAnalysis<LiveDebugVariablesWrapperLegacy>().getLDV(),
                getAnalysis<MachineDominatorTreeWrapperPass>().getDomTree(),
                getAnalysis<MachineLoopInfoWrapperPass>().getLI(),
                getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI()};
    }

    tries_status search(Case &work, error &fault) {
        const routine *surveyed = &work.survey.result;
        tries_status status = tries_begin(&work.search, surveyed, &fault);
        if (status != TRIES_DONE || !work.search.spills) return status;
        kernhone_error reason;
        if (!vocabulary && !(vocabulary = machine_vocabulary_open(nullptr, &reason))) {
            error_set(&fault, "%s", reason.message);
            return TRIES_FAILED;
        }
        work.survey.add_obstacles();
        work.survey.add_embeddings(vocabulary);
        advisor_begin(&model, work.survey.state.function.getName().str().c_str());
        size_t size = work.survey.state.function.getFunction().getInstructionCount();
        return tries_search(&work.search, &model, settings::budget(allowance_tries(&allowed, size)),
                            settings::budget(DEFAULT_PATIENCE), &fault);
    }

    std::string runner = settings::runner(regalloc_policy);
    advisor model = {runner.c_str(), nullptr, 0};
    kernhone_vocabulary *vocabulary = nullptr;
    RegisterClassInfo classes;
    allowance allowed{};
    size_t trials = 0; // of this function
    bool has_failed = false;
};

struct Auditor : HookPass<Auditor> {
    static void require(AnalysisUsage &) {}

    // A target may run greedy on a few classes first.
    static bool is_allocated(const AllocatorState &state) {
        const MachineRegisterInfo &info = state.function.getRegInfo();
        for (unsigned at = 0; at < info.getNumVirtRegs(); at++)
            if (Register each = Register::index2VirtReg(at);
                !info.reg_nodbg_empty(each) && !state.assignments.hasPhys(each))
                return false;
        return true;
    }

    bool runOnMachineFunction(MachineFunction &) override {
        if (!open_case || !is_allocated(open_case->survey.state)) return false;
        const AllocatorState &state = open_case->survey.state;
        MachineInstr *scaffold = std::exchange(open_case->scaffold, nullptr);
        if (scaffold) {
            state.intervals.RemoveMachineInstrFromMaps(*scaffold);
            scaffold->eraseFromParent();
        }
        if (open_case->is_trial && !charge_ranges(open_case->survey, open_case->books))
            tries_report(&open_case->search, nullptr);
        return scaffold;
    }
};

struct Reporter : HookPass<Reporter> {
    static void require(AnalysisUsage &usage) {
        usage.addRequired<MachineBlockFrequencyInfoWrapperPass>();
    }

    static std::string message(const tries &search, const expenses &chosen) {
        text words{};
        size_t moves = search.standing.moves.list.count, count = search.standing.attempts.count;
        if (moves)
            text_format(&words, "%.1f%% cheaper than greedy, by %zu move%s in",
                        100 * (1 - expenses_cost(&chosen) / search.standing.plain_cost), moves,
                        plural(moves));
        else
            text_add(&words, "left to greedy, which was not beaten in");
        text_format(&words, " %zu %s", count, count == 1 ? "try" : "tries");
        if (search.failures) text_format(&words, " (%zu failed)", search.failures);
        text_add(&words, ": each call runs ");
        expenses_describe(&chosen, &words);
        if (moves) {
            text_add(&words, " instead of ");
            expenses_describe(&search.plain, &words);
        }
        std::string said = text_string(&words);
        text_free(&words);
        return said;
    }

    bool runOnMachineFunction(MachineFunction &function) override {
        if (!open_case) return false;
        const tries &search = open_case->search;
        expenses &counted = open_case->books.expenses;
        counted = open_case->tally.count(
            function, getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI());
        if (open_case->is_trial) tries_report(&search, &open_case->books);
        explain(regalloc_policy, {function.getFunction(),
                                  {},
                                  search.standing.moves.list.count > 0,
                                  message(search, counted),
                                  search.standing.plain_cost,
                                  expenses_cost(&counted)});
        open_case.reset();
        return false;
    }
};

void add_passes(TargetMachine &machine, PassManagerBase &, TargetPassConfig *pipeline) {
    Triple::ArchType target = machine.getTargetTriple().getArch();
    if ((target != Triple::x86_64 && target != Triple::aarch64) ||
        machine.getOptLevel() == CodeGenOptLevel::None ||
        TargetPassConfig::hasLimitedCodeGenPipeline() ||
        !settings::is_chosen(regalloc_policy, true))
        return;
    pipeline->insertPass(&MachineSchedulerID, &Chooser::ID);
    pipeline->insertPass(&RAGreedyLegacyID, &Auditor::ID);
    pipeline->insertPass(&ShrinkWrapID, &Reporter::ID);
}

// NOLINTBEGIN(bugprone-throwing-static-initialization): this is how LLVM learns of passes
RegisterPass<Chooser> chooser("kernhone-regalloc-choose", "Kernhone's register allocation");
RegisterPass<Auditor> auditor("kernhone-regalloc-audit", "Kernhone's audit of greedy");
RegisterPass<Reporter> reporter("kernhone-regalloc-report", "Kernhone's cost of an allocation");
RegisterTargetPassConfigCallback hook(add_passes);
// NOLINTEND(bugprone-throwing-static-initialization)

} // namespace

const Policy kernhone::regalloc_policy = {"regalloc", nullptr, nullptr};
