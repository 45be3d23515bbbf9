// Where the search meets its hosts.
//
// In clang, the module is saved before the optimiser, and clang then does all its usual work, so
// the diagnostics are its own and the plain candidate is exactly its result. The search takes the
// place of its code generator, with its target machine. In opt, the pass kernhone-phases takes the
// place of the default pipeline.
#include <llvm/ADT/StringSet.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

#include "learn/plugin/plugin.hpp"

extern "C" {
#include "learn/phases/callees.h"
#include "learn/phases/candidate.h"
#include "learn/phases/compiler.h"
#include "learn/phases/deliver.h"
#include "learn/phases/search.h"
}

using namespace llvm;
using namespace kernhone;

namespace {

enum family family_of(const Triple &triple) {
    if (triple.isX86()) return FAMILY_X86;
    if (triple.isAArch64()) return FAMILY_AARCH64;
    if (triple.isARM() || triple.isThumb()) return FAMILY_ARM;
    return triple.isGPU() ? FAMILY_GPU : FAMILY_OTHER;
}

bool can_measure(const Triple &triple) {
    return triple.isNVPTX() || triple.isOSBinFormatELF();
}

// A job and its outcome, for as long as one module is worked on.
struct Session {
    Session(Module &host_module, TargetMachine &machine)
        : module(host_module), runner(settings::runner(phases_policy)),
          output(settings::output_path()) {
        const Triple &triple = machine.getTargetTriple();
        work.table = &table;
        work.uses_cache = true;
        work.budget = settings::budget(DEFAULT_BUDGET);
        work.huge_budget = settings::budget(DEFAULT_HUGE_BUDGET);
        work.runner = runner.c_str();
        work.machine = reinterpret_cast<LLVMTargetMachineRef>(&machine);
        work.family = family_of(triple);
        work.measured = triple.isNVPTX() ? PRODUCT_ASSEMBLY : PRODUCT_OBJECT;
        work.discards_names = module.getContext().shouldDiscardValueNames();
        work.ends_as_ir = product_of_path(output.c_str()) >= PRODUCT_BITCODE;
        work.host = settings::host_hash();
    }

    Session(const Session &) = delete;

    ~Session() {
        text_free(&work.source);
        text_free(&work.plain);
        text_free(&work.plain_code);
        traits_free(&work.traits);
        outcome_free(&result);
        arena_release(&table_memory);
    }

    bool prepare(enum goal usual_goal) {
        static const char *const names[] = {GOAL_NAMES};
        StringRef name = settings::goal();
        work.goal = name.empty() ? usual_goal : static_cast<enum goal>(find(names, name) - names);
        traits_read(wrap(&module), work.goal == GOAL_BALANCED, &work.traits);
        return work.goal != GOAL_COUNT ||
               FAIL(&fault, "the goal is size, balanced or speed, not '%s'", name.str().c_str());
    }

    search_status search() {
        // The default budget ends long before their turn.
        bool wants_callees = work.budget > DEFAULT_BUDGET && work.source.length;
        if (!wants_callees || callees_extend_table(&work.source, &table_memory, &table))
            return search_run(&work, &result, &fault);
        (void)FAIL_NO_MEMORY(&fault);
        return SEARCH_FAILED;
    }

    bool deliver() {
        std::string report(settings::report_path());
        return (output.empty() || deliver_code(&work, &result, output.c_str(), &fault)) &&
               (report.empty() || deliver_report(&work, &result, module.getSourceFileName().c_str(),
                                                 report.c_str(), &fault));
    }

    void complain() {
        report_error(module, phases_policy, fault.message);
    }

    Module &module;
    std::string runner, output;
    action_table table = phase_actions;
    arena table_memory{};
    job work{};
    outcome result{};
    error fault{};
};

// What was seen of clang's optimiser, which runs once for each call of the code generator.
struct Observation {
    std::optional<OptimizationLevel> level; // unless the policy sits this one out
    text source{};
    StringSet<> passes; // that ran after `source` was saved
};

Observation &observation() {
    static thread_local Observation current;
    return current;
}

void observe_start(OptimizationLevel level) {
    Observation &seen = observation();
    text_free(&seen.source);
    seen = {};
    bool has_work = settings::budget(DEFAULT_BUDGET) || !settings::report_path().empty();
    if (has_work && level != OptimizationLevel::O0 &&
        settings::is_chosen(phases_policy, level.isOptimizingForSize()))
        seen.level = level;
}

// The default pipeline proper starts with this pass, after any that the host puts in front of it.
void observe_pass(StringRef name, const Any &unit) {
    Observation &seen = observation();
    if (!seen.level || !seen.level->isOptimizingForSize()) return;
    if (!seen.source.length && name == "InferFunctionAttrsPass")
        compiler_write_bitcode(wrap(*any_cast<const Module *>(&unit)), &seen.source);
    if (seen.source.length) seen.passes.insert(name);
}

// Whether the host ran a pass that the default pipeline lacks, such as a sanitizer's, which a
// candidate that started from the source would lose.
bool ran_other_passes(const Observation &seen, TargetMachine &machine) {
    PipelineTuningOptions tuning;
    tuning.SLPVectorization = true;
    std::string known = "VerifierPass,LoopSimplifyPass,LCSSAPass,";
    raw_string_ostream stream(known);
    PassBuilder(&machine, tuning)
        .buildPerModuleDefaultPipeline(seen.level.value_or(OptimizationLevel::Oz))
        .printPipeline(stream, [](StringRef name) { return name; });
    static const char *const wrappers[] = {"<", "PassManager", "Adaptor", "Wrapper", "Repeated"};
    return any_of(seen.passes.keys(), [&](StringRef name) {
        return !StringRef(known).contains(name) &&
               none_of(wrappers, [&](const char *part) { return name.contains(part); });
    });
}

const char *level_name(OptimizationLevel level) {
    static const char *const speeds[] = {"O0", "O1", "O2", "O3"};
    if (level.isOptimizingForSize()) return level == OptimizationLevel::Oz ? "Oz" : "Os";
    return speeds[level.getSpeedupLevel()];
}

// `code` comes in as the plain result, and goes out as the best.
bool improve(Session &session, TargetMachine &machine, enum product product, text *code) {
    job &work = session.work;
    if (product == work.measured) text_add_bytes(&work.plain_code, code->bytes, code->length);
    // Only the winner may write the -fstack-usage file.
    std::string stack_usage = std::exchange(machine.Options.StackUsageOutput, "");
    enum search_status status = session.search();
    machine.Options.StackUsageOutput = stack_usage;
    // Inline assembly that only another assembler understands, for one.
    if (status == SEARCH_NO_BASELINE && settings::report_path().empty()) return true;
    if (status != SEARCH_DONE || !session.deliver()) return false;
    if (!session.result.plan.count) return true;
    text_clear(code);
    if (product != work.measured || !stack_usage.empty())
        return candidate_render(&work, &session.result.plan, product, code, &session.fault);
    std::swap(*code, session.result.code);
    return true;
}

bool generate_code(Module &module, TargetMachine &machine, CodeGenFileType type,
                   raw_pwrite_stream &stream) {
    Observation seen = std::exchange(observation(), {});
    if (!seen.level) return false;
    Session session(module, machine);
    job &work = session.work;
    work.source = seen.source;
    // Split debug information goes to a second stream, which clang does not hand to plugins.
    if (type == CodeGenFileType::Null || !can_measure(machine.getTargetTriple()) ||
        !machine.Options.MCOptions.SplitDwarfFile.empty())
        return false;
    if (work.source.length && ran_other_passes(seen, machine)) text_free(&work.source);
    work.level = level_name(*seen.level);
    compiler_write_bitcode(wrap(&module), &work.plain);

    bool is_object = type == CodeGenFileType::ObjectFile;
    text code{};
    bool succeeded =
        session.prepare(seen.level->isOptimizingForSize() ? GOAL_SIZE : GOAL_BALANCED) &&
        compiler_emit(wrap(&module), work.machine, is_object ? LLVMObjectFile : LLVMAssemblyFile,
                      &code, work.goal == GOAL_SIZE ? nullptr : &work.plain_cycles,
                      &session.fault) &&
        (module.getContext().getDiagHandlerPtr()->HasErrors ||
         improve(session, machine, is_object ? PRODUCT_OBJECT : PRODUCT_ASSEMBLY, &code));
    if (succeeded) stream.write(code.bytes, code.length);
    if (!succeeded) session.complain();
    text_free(&code);
    return true;
}

// As llc would make it. Each function names its own processor, but a GPU's is the whole module's.
std::unique_ptr<TargetMachine> machine_for(Module &module, error *fault) {
    Triple triple = module.getTargetTriple();
    if (triple.empty()) triple = Triple(LLVM_DEFAULT_TARGET_TRIPLE);
    std::string reason = "Kernhone can measure only ELF objects and PTX";
    const Target *target =
        can_measure(triple) ? TargetRegistry::lookupTarget(triple, reason) : nullptr;
    if (!target) {
        error_set(fault, "cannot compile for %s: %s", triple.str().c_str(), reason.c_str());
        return nullptr;
    }
    StringRef processor, features;
    for (const Function &function : module) {
        if (!triple.isGPU() || function.isDeclaration() || !processor.empty()) continue;
        processor = function.getFnAttribute("target-cpu").getValueAsString();
        if (triple.isNVPTX())
            features = function.getFnAttribute("target-features").getValueAsString();
    }
    TargetOptions options;
    options.UseInitArray = true;
    options.MCOptions.ABIName = module.getTargetABIFromMD();
    std::optional<Reloc::Model> relocation;
    if (module.getPICLevel() != PICLevel::NotPIC) relocation = Reloc::PIC_;
    return std::unique_ptr<TargetMachine>(target->createTargetMachine(
        triple, processor, features, options, relocation, module.getCodeModel()));
}

// Runs the winning plan on the host's own module. It has already survived that in a child.
bool replay(Session &session) {
    const job &work = session.work;
    arena memory{};
    recipe chosen{};
    bool replayed =
        plan_spell(&session.result.plan, &work, &memory, &chosen) || FAIL_NO_MEMORY(&session.fault);
    ArrayRef<const char *> options(chosen.pass_options.items, chosen.pass_options.count);
    for (const char *option : options)
        replayed = replayed && compiler_set_option(option, &session.fault);
    replayed = replayed && compiler_run_passes(wrap(&session.module), work.machine, chosen.pipeline,
                                               chosen.skipped, &session.fault);
    for (const char *option : options) compiler_reset_option(option);
    arena_release(&memory);
    return replayed;
}

struct PhasesPass : PassInfoMixin<PhasesPass> {
    static bool isRequired() {
        return true;
    }

    static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
        error fault;
        std::unique_ptr<TargetMachine> machine = machine_for(module, &fault);
        if (!machine) {
            report_error(module, phases_policy, fault.message);
            return PreservedAnalyses::all();
        }
        if (module.getTargetTriple().empty()) module.setTargetTriple(machine->getTargetTriple());
        if (module.getDataLayout().isDefault()) module.setDataLayout(machine->createDataLayout());

        Session session(module, *machine);
        job &work = session.work;
        bool stays_here = session.output.empty(), is_ready = session.prepare(GOAL_SIZE);
        work.ends_as_ir |= stays_here;
        work.level = work.goal == GOAL_SPEED ? "O3" : "Oz";
        compiler_write_bitcode(wrap(&module), &work.source);
        if (!is_ready || session.search() != SEARCH_DONE || !session.deliver() ||
            (stays_here && !replay(session)))
            session.complain();
        return PreservedAnalyses::none();
    }
};

void register_passes(PassBuilder &builder) {
    builder.registerPipelineParsingCallback(
        [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (name != "kernhone-phases") return false;
            // Candidates are to be measured as stock llc would compile them.
            settings::choose_alone(phases_policy);
            passes.addPass(PhasesPass());
            return true;
        });
    builder.registerPipelineStartEPCallback(
        [](ModulePassManager &, OptimizationLevel level) { observe_start(level); });
    if (PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks())
        callbacks->registerBeforeNonSkippedPassCallback(observe_pass);
}

} // namespace

const Policy kernhone::phases_policy = {"phases", register_passes, generate_code};
