// The pass kernhone-loops, and its place before the vectoriser in the default pipelines.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "kernhone/bridge.h"
#include "kernhone/embed.h"
#include "learn/loops/emit.hpp"
#include "learn/plugin/decision.hpp"

extern "C" {
#include "learn/loops/chooser.h"
}

using namespace llvm;
using namespace kernhone;
using namespace kernhone::loops;

namespace {

// What the default pipelines have done to a loop by the time that the policy sees it.
constexpr const char *PREPARATION =
    "sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),loop(indvars),simplifycfg,instcombine<no-verify-fixpoint>";

template <typename Object> using Owned = std::unique_ptr<Object, void (*)(Object *)>;

// Lasts for a whole pipeline, so that the model is opened at most once.
class Distributor {
  public:
    Distributor() = default;
    Distributor(const Distributor &) = delete;
    ~Distributor() {
        chooser_close(&chooser);
    }

    bool run(Function &function, FunctionAnalysisManager &analyses) {
        SmallVector<BasicBlock *> headers;
        for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
            if (loop->isInnermost()) headers.push_back(loop->getHeader());
        vectors.reset();
        bool has_changed = false;
        for (auto [number, header] : enumerate(headers)) {
            Loop &loop = *analyses.getResult<LoopAnalysis>(function).getLoopFor(header);
            std::string name = (function.getName() + ":" + Twine(number)).str();
            if (has_failed || !distribute(loop, name, analyses)) continue;
            analyses.invalidate(function, PreservedAnalyses::none());
            has_changed = true;
        }
        return has_changed;
    }

  private:
    std::string runner = settings::runner(loops_policy);
    struct chooser chooser = {runner.c_str(), nullptr, {}};
    struct graph graph;
    Owned<kernhone_vocabulary> vocabulary = {nullptr, kernhone_vocabulary__free};
    Owned<kernhone_vectors> vectors = {nullptr, kernhone_vectors__free}; // of this function
    bool has_failed = false;

    bool fail(Function &function, const char *message) {
        report_error(*function.getParent(), loops_policy, message);
        has_failed = true;
        return false;
    }

    // Folds each instruction's vector to the width that the model gets.
    bool embed(Function &function, Lifted &lifted) {
        kernhone_error fault;
        kernhone_embed_options options = {};
        options.size = sizeof options;
        options.level = KERNHONE_LEVEL_INSTRUCTION;
        if (!vocabulary) vocabulary.reset(kernhone_vocabulary__open(nullptr, &fault));
        if (vocabulary && !vectors)
            vectors.reset(
                kernhone_embed__function(vocabulary.get(), wrap(&function), &options, &fault));
        if (!vectors) return fail(function, fault.message);
        size_t dimension = kernhone_vectors__dimension(vectors.get());
        for (auto [origin, facts] : zip(lifted.origins, lifted.body.operations))
            if (const double *row = kernhone_vectors__find(vectors.get(), wrap(origin.instruction)))
                for (size_t axis = 0; axis < dimension; axis++)
                    facts.embedding[axis % EMBEDDING_WIDTH] += static_cast<float>(row[axis]);
        return true;
    }

    bool distribute(Loop &loop, const std::string &name, FunctionAnalysisManager &analyses) {
        Function &function = *loop.getHeader()->getParent();
        auto lifted = std::make_unique<Lifted>();
        const char *obstacle = lift(loop, analyses, *lifted);
        if (!obstacle) loop_graph_build(&graph, &lifted->body);
        if (!obstacle && graph.node_count < 2)
            obstacle = "it is one statement, or one cycle of dependences";
        if (obstacle) {
            explain(loops_policy,
                    {function, loop.getStartLoc(), false, std::string("left alone: ") + obstacle});
            return false;
        }
        ask_vectoriser(*lifted, analyses);
        if (chooser_has_model(&chooser) && !embed(function, *lifted)) return false;
        struct error error;
        if (!chooser_walk(&chooser, &graph, name.c_str(), &error))
            return fail(function, error.message);

        const walk &walk = chooser.walk;
        struct text said = {};
        walk_describe(&walk, &said);
        double plain = walk.estimator.plain.cycles;
        explain(loops_policy, {function, loop.getStartLoc(), walk.is_applied, text_string(&said),
                               plain, walk.is_applied ? walk.estimate.cycles : plain});
        text_free(&said);
        if (walk.is_applied) emit(*lifted, graph, walk.plan, analyses);
        return walk.is_applied;
    }
};

bool is_unprepared(Function &function, FunctionAnalysisManager &analyses) {
    const LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
    auto is_variable = [](Instruction &instruction) {
        const auto *slot = dyn_cast<AllocaInst>(&instruction);
        return slot && isAllocaPromotable(slot);
    };
    auto tests_first = [](Loop *loop) {
        return loop->isInnermost() && !loop->isRotatedForm() &&
               loop->getExitingBlock() == loop->getHeader();
    };
    return !loops.empty() && (any_of(function.getEntryBlock(), is_variable) ||
                              any_of(loops.getLoopsInPreorder(), tests_first));
}

struct DistributePass : PassInfoMixin<DistributePass> {
    bool is_named = false; // and so applies also to functions that are to be small
    FunctionPassManager preparation;
    std::unique_ptr<Distributor> distributor = std::make_unique<Distributor>();

    static StringRef name() {
        return "kernhone-loops";
    }

    PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
        const Triple &triple = function.getParent()->getTargetTriple();
        bool is_known = triple.getArch() == Triple::x86_64 || triple.isAArch64() || triple.empty();
        if (!is_known || (function.hasOptSize() && !is_named)) return PreservedAnalyses::all();
        bool is_prepared_here = !preparation.isEmpty() && is_unprepared(function, analyses);
        if (is_prepared_here) preparation.run(function, analyses);
        bool has_changed = distributor->run(function, analyses);
        return has_changed || is_prepared_here ? PreservedAnalyses::none()
                                               : PreservedAnalyses::all();
    }
};

// A PassBuilder does not tell whether it was given -fno-vectorize, but its pipelines do.
bool vectorises(PassBuilder &builder, OptimizationLevel level) {
    std::string pipeline;
    raw_string_ostream stream(pipeline);
    builder.buildModuleOptimizationPipeline(level, ThinOrFullLTOPhase::None)
        .printPipeline(stream, [](StringRef name) { return name; });
    return StringRef(pipeline).contains("no-vectorize-forced-only");
}

void add_to_default_pipeline(PassBuilder &builder, FunctionPassManager &passes,
                             OptimizationLevel level) {
    static thread_local bool is_probing = false;
    if (is_probing || level == OptimizationLevel::O0) return;
    DistributePass pass;
    pass.is_named = settings::is_chosen(loops_policy, false);
    if (!pass.is_named) {
        if (!settings::is_chosen(loops_policy, !level.isOptimizingForSize())) return;
        SaveAndRestore probing(is_probing, true);
        if (!vectorises(builder, level)) return;
    }
    passes.addPass(std::move(pass));
}

void register_passes(PassBuilder &builder) {
    builder.registerPipelineParsingCallback([&builder](StringRef name, FunctionPassManager &passes,
                                                       ArrayRef<PassBuilder::PipelineElement>) {
        if (name != DistributePass::name()) return false;
        DistributePass pass;
        pass.is_named = true;
        cantFail(builder.parsePassPipeline(pass.preparation, PREPARATION));
        passes.addPass(std::move(pass));
        return true;
    });
    builder.registerVectorizerStartEPCallback(
        [&builder](FunctionPassManager &passes, OptimizationLevel level) {
            add_to_default_pipeline(builder, passes, level);
        });
}

} // namespace

const Policy kernhone::loops_policy = {"loops", register_passes, nullptr};
