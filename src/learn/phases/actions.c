#include "learn/phases/actions.h"

#include "base/array.h"

enum {
    SIZE = 1 << GOAL_SIZE,
    BALANCED = 1 << GOAL_BALANCED,
    SPEED = 1 << GOAL_SPEED,
    SMALL = SIZE | BALANCED,
    FAST = BALANCED | SPEED,
    ANY_GOAL = SMALL | SPEED,

    X86 = 1 << FAMILY_X86,
    AARCH64 = 1 << FAMILY_AARCH64,
    ARM = 1 << FAMILY_ARM,
    ARMS = AARCH64 | ARM,
    // Only the code generators that the options were tested with get them.
    CPUS = X86 | ARMS,
    ANY_TARGET = CPUS | 1 << FAMILY_GPU | 1 << FAMILY_OTHER,
};

#define COMBINE "instcombine<no-verify-fixpoint>"
#define MERGE_BLOCKS "simplifycfg<hoist-common-insts;sink-common-insts>"
#define HOIST "function(gvn-hoist,simplifycfg)"
#define NO_PRE "-enable-pre=false -enable-load-pre=false"
#define LEAN_CODE "-apply-ext-tsp-for-size=true -lsr-drop-solution=true -tail-merge-size=2 "
#define FAST_LAYOUT "-enable-ext-tsp-block-placement=true -ext-tsp-apply-without-profile=true"
#define ROTATE "-enable-loop-header-duplication=true"
#define OUTLINE "-enable-machine-outliner=always -outliner-benefit-threshold="

// An action that sets an option to its default is there to undo a part of an opening.
static const struct action actions[] = {
    // Openings: what helps most programs, all at once.
    {"opening-x86", SIZE, X86, .options = NO_PRE " -inline-memaccess-cost=5",
     .after = HOIST ",mergefunc",
     .codegen = LEAN_CODE "-disable-machine-licm=true -min-jump-table-entries=7 "
                          "-enable-shrink-wrap=false -consthoist-gep=true"},
    {"opening-arm", SIZE, ARM, .options = NO_PRE, .after = HOIST ",mergefunc",
     .codegen =
         LEAN_CODE "-disable-machine-licm=true -min-jump-table-entries=7 -split-spill-mode=size"},
    {"opening-aarch64", SIZE, AARCH64, .options = NO_PRE, .after = HOIST ",mergefunc",
     .codegen = LEAN_CODE "-disable-machine-licm=true -enable-misched=false "
                          "-enable-post-misched=false -global-merge-on-const=true"},
    {"opening-passes", SMALL, ANY_TARGET, .options = NO_PRE, .after = HOIST ",mergefunc"},
    {"opening-balanced", BALANCED, CPUS, .options = NO_PRE, .after = HOIST ",mergefunc",
     .codegen = FAST_LAYOUT " -lsr-drop-solution=true -tail-merge-size=2"},

    // Outlining and merging.
    {"outline-ir", SMALL, CPUS, .after = "iroutliner", .moves_code = true},
    {"outline-ir-early", SIZE, CPUS, .before = "function(sroa,early-cse,simplifycfg),iroutliner",
     .moves_code = true},
    {"outline-machine-all", SIZE, X86, .codegen = OUTLINE "1", .moves_code = true},
    {"outline-machine-most", SIZE, X86, .codegen = OUTLINE "4", .moves_code = true},
    {"outline-machine-best", SMALL, X86, .codegen = OUTLINE "10", .moves_code = true},
    {"outline-machine-again", SIZE, CPUS, .codegen = "-machine-outliner-reruns=3"},
    {"merge-functions", SMALL, ANY_TARGET, .after = "mergefunc"},
    {"merge-functions-early", SIZE, ANY_TARGET,
     .before = "function(sroa," COMBINE ",simplifycfg),mergefunc"},
    {"merge-constants", SMALL, ARMS, .codegen = "-global-merge-on-const=true"},

    // Inlining.
    {"inline-less", SIZE, ANY_TARGET, .options = "-inline-threshold=-15"},
    {"inline-more", SMALL, ANY_TARGET, .options = "-inline-threshold=25"},
    {"inline-much-more", SMALL, ANY_TARGET, .options = "-inline-threshold=60"},
    {"inline-nothing", SIZE, ANY_TARGET, .skipped = "inline"},
    {"inline-cheap-calls", SIZE, ANY_TARGET, .options = "-inline-call-penalty=5"},
    {"inline-dear-memory", SIZE, ANY_TARGET, .options = "-inline-memaccess-cost=5"},
    {"inline-plain-memory", SIZE, X86, .options = "-inline-memaccess-cost=0"},
    {"inline-by-priority", SIZE, ANY_TARGET, .options = "-enable-module-inliner=true"},

    // Changes to the default pipeline.
    {"merge-blocks-early", SMALL, ANY_TARGET,
     .before = "function(sroa," COMBINE "," MERGE_BLOCKS ",gvn-hoist)"},
    {"merge-blocks-always", SIZE, ANY_TARGET,
     .options = "-sink-common-insts=true -hoist-common-insts=true"},
    {"no-licm", SIZE, ANY_TARGET, .skipped = "licm"},
    {"no-gvn", SIZE, ANY_TARGET, .skipped = "gvn"},
    {"no-early-cse", SIZE, ANY_TARGET, .skipped = "early-cse"},
    {"no-instcombine", SIZE, CPUS, .skipped = "instcombine"},
    {"no-indvars", SIZE, ANY_TARGET, .skipped = "indvars"},
    {"no-loop-rotate", SIZE, ANY_TARGET, .skipped = "loop-rotate"},
    {"no-jump-threading", SIZE, ANY_TARGET, .skipped = "jump-threading"},
    {"no-tail-calls", SIZE, ANY_TARGET, .skipped = "tailcallelim"},
    {"no-value-propagation", SIZE, ANY_TARGET, .skipped = "correlated-propagation"},
    {"no-load-elimination", SIZE, ANY_TARGET, .options = "-enable-gvn-memdep=false"},
    {"no-exit-test-rewrite", SMALL, ANY_TARGET, .options = "-disable-lftr=true"},
    {"no-wide-counters", SIZE, ANY_TARGET, .options = "-indvars-widen-indvars=false"},
    {"no-sinking", SIZE, ANY_TARGET, .options = "-instcombine-code-sinking=false"},
    {"partial-redundancy", SMALL, ANY_TARGET, .options = "-enable-pre=true -enable-load-pre=true"},
    {"few-selects", SMALL, ANY_TARGET,
     .options = "-phi-node-folding-threshold=1 -two-entry-phi-node-folding-threshold=1"},
    {"thread-loop-headers", SIZE, CPUS, .options = "-jump-threading-across-loop-headers=true"},
    {"speed-up-nested-loops", BALANCED, ANY_TARGET, .options = ROTATE,
     .speeds_up = HEAT_NESTED_LOOP},
    {"speed-up-tight-loops", BALANCED, ANY_TARGET, .options = ROTATE, .speeds_up = HEAT_TIGHT_LOOP},
    {"speed-up-all-loops", BALANCED, ANY_TARGET, .options = ROTATE, .speeds_up = HEAT_LOOP},

    // Passes at the end.
    {"again", SIZE, ANY_TARGET, .after = "default<Oz>"},
    {"hoist", ANY_GOAL, ANY_TARGET, .after = HOIST},
    {"sink", ANY_GOAL, ANY_TARGET, .after = "function(sink)"},
    {"rebuild-ssa", SMALL, CPUS,
     .after = "function(reg2mem,gvn-hoist,sroa," COMBINE ",simplifycfg<sink-common-insts>)"},
    {"clean-up", ANY_GOAL, ANY_TARGET,
     .after = "function(gvn<no-pre;no-load-pre>," COMBINE "," MERGE_BLOCKS ")"},
    {"share-addresses", ANY_GOAL, ANY_TARGET,
     .after = "function(separate-const-offset-from-gep,slsr,nary-reassociate,early-cse)"},
    {"promote-arguments", ANY_GOAL, ANY_TARGET,
     .after = "cgscc(argpromotion),deadargelim,function(sroa," COMBINE ")"},
    {"lower-switches", SMALL, ANY_TARGET,
     .after = "function(lower-switch,simplifycfg<no-keep-loops>)"},
    {"split-edges", SMALL, CPUS, .after = "function(break-crit-edges)"},
    {"one-return", SIZE, ANY_TARGET, .after = "function(mergereturn)"},
    {"vectorise-straight-code", ANY_GOAL, ANY_TARGET, .after = "function(slp-vectorizer)"},
    {"hoist-from-loops", FAST, ANY_TARGET, .after = "function(gvn,loop-mssa(licm)," COMBINE ")"},

    // The code generator.
    {"layout-for-size", SMALL, CPUS, .codegen = "-apply-ext-tsp-for-size=true"},
    {"layout-as-usual", SMALL, CPUS, .codegen = "-apply-ext-tsp-for-size=false"},
    {"layout-short-jumps", SIZE, CPUS,
     .codegen = "-ext-tsp-forward-distance=128 -ext-tsp-backward-distance=128 "
                "-ext-tsp-forward-weight-cond=0.6 -ext-tsp-backward-weight-cond=0.6 "
                "-ext-tsp-forward-weight-uncond=0.45 -ext-tsp-backward-weight-uncond=0.45"},
    {"layout-fall-through", SIZE, CPUS, .codegen = "-ext-tsp-fallthrough-weight-cond=2"},
    {"layout-for-speed", ANY_GOAL, CPUS, .codegen = "-apply-ext-tsp-for-size=false " FAST_LAYOUT},
    {"layout-of-source", SMALL, CPUS, .codegen = "-disable-block-placement=true"},
    {"layout-exact-rotation", ANY_GOAL, CPUS, .codegen = "-force-precise-rotation-cost=true"},
    {"no-machine-licm", SMALL, CPUS, .codegen = "-disable-machine-licm=true"},
    {"machine-licm", SIZE, CPUS, .codegen = "-disable-machine-licm=false"},
    {"no-machine-cse", ANY_GOAL, CPUS, .codegen = "-disable-machine-cse=true"},
    {"more-machine-cse", ANY_GOAL, CPUS, .codegen = "-aggressive-machine-cse=true"},
    {"no-machine-sink", ANY_GOAL, CPUS, .codegen = "-disable-machine-sink=true"},
    {"no-late-machine-sink", SMALL, CPUS, .codegen = "-disable-postra-machine-sink=true"},
    {"no-edges-for-sinking", ANY_GOAL, CPUS, .codegen = "-machine-sink-split=false"},
    {"no-edges-for-copies", SMALL, CPUS, .codegen = "-disable-phi-elim-edge-splitting=true"},
    {"edges-for-all-copies", ANY_GOAL, CPUS, .codegen = "-phi-elim-split-all-critical-edges=true"},
    {"no-strength-reduction", ANY_GOAL, CPUS, .codegen = "-disable-lsr=true"},
    {"wary-strength-reduction", ANY_GOAL, CPUS, .codegen = "-lsr-drop-solution=true"},
    {"step-after-access", SIZE, ARM, .codegen = "-lsr-preferred-addressing-mode=postindexed"},
    {"no-constant-hoisting", SIZE, ARMS, .codegen = "-disable-constant-hoisting=true"},
    {"no-codegen-prepare", SIZE, CPUS, .codegen = "-disable-cgp=true"},
    {"no-lea-sharing", SIZE, X86, .codegen = "-disable-x86-lea-opt=true"},
    {"no-global-copies", SMALL, CPUS, .codegen = "-join-globalcopies=false"},
    {"merge-all-tails", SMALL, CPUS, .codegen = "-tail-merge-size=1"},
    {"few-jump-tables", SIZE, X86 | ARM, .codegen = "-min-jump-table-entries=14"},
    {"usual-jump-tables", SIZE, X86 | ARM, .codegen = "-min-jump-table-entries=4"},
    {"dense-jump-tables", SIZE, CPUS, .codegen = "-optsize-jump-table-density=70"},
    {"call-memcpy", SIZE, X86, .codegen = "-max-store-memcpy=2 -max-store-memset=2"},
    {"registers-in-reverse", SMALL, CPUS, .codegen = "-greedy-reverse-local-assignment=true"},
    {"registers-spill-for-size", SIZE, CPUS, .codegen = "-split-spill-mode=size"},
    {"schedule-for-registers", SIZE, CPUS, .codegen = "-pre-RA-sched=list-burr"},
    {"schedule-for-both", SMALL, X86, .codegen = "-pre-RA-sched=list-hybrid"},
    {"schedule-for-parallelism", ANY_GOAL, X86, .codegen = "-pre-RA-sched=list-ilp"},
    {"no-machine-schedule", SIZE, X86 | ARM, .codegen = "-enable-misched=false"},
    {"machine-schedule", SIZE, AARCH64, .codegen = "-enable-misched=true"},

    // The reserve, with the likeliest first.
    {"schedule-in-chains", SIZE, X86, .codegen = "-misched=ilpmin"},
    {"no-block-merging", SIZE, CPUS, .skipped = "simplifycfg"},
    {"branch-on-each-condition", SIZE, X86, .codegen = "-x86-br-merging-base-cost=-1"},
    {"no-derived-attributes", SIZE, CPUS, .skipped = "function-attrs"},
    {"registers-in-order", SIZE, X86, .codegen = "-regalloc-enable-priority-advisor=dummy"},
    {"no-library-attributes", SIZE, CPUS, .skipped = "inferattrs"},
    {"branch-on-all-conditions", SIZE, X86, .codegen = "-jump-is-expensive=true"},
    {"registers-spill-in-place", SIZE, X86, .codegen = "-split-spill-mode=default"},
    {"no-preheaders", SIZE, X86, .codegen = "-disable-preheader-prot=true"},
    {"no-early-tail-copies", SIZE, X86, .codegen = "-disable-early-taildup=true"},
    {"fold-few-branches", SIZE, CPUS, .options = "-bonus-inst-threshold=0"},
    {"merge-usual-tails", SIZE, X86, .codegen = "-tail-merge-size=3"},
    {"many-selects", SIZE, CPUS,
     .options = "-phi-node-folding-threshold=6 -two-entry-phi-node-folding-threshold=12"},
    {"sink-against-spills", SIZE, X86, .codegen = "-sink-insts-to-avoid-spills=true"},
    {"no-terminal-rule", SIZE, X86, .codegen = "-terminal-rule=false"},
    {"branch-on-more-conditions", SIZE, X86, .codegen = "-x86-br-merging-base-cost=10"},
    {"no-loop-idioms", SIZE, CPUS, .skipped = "loop-idiom"},
    {"layout-near-jumps", SIZE, X86,
     .codegen = "-ext-tsp-forward-distance=256 -ext-tsp-backward-distance=256 "
                "-ext-tsp-forward-weight-cond=1 -ext-tsp-backward-weight-cond=1 "
                "-ext-tsp-forward-weight-uncond=0.75 -ext-tsp-backward-weight-uncond=0.75"},
    {"no-type-aliasing", SIZE, CPUS, .options = "-enable-tbaa=false"},
    {"merge-long-tails", SIZE, X86, .codegen = "-tail-merge-size=5"},
    {"copies-on-split-edges", SIZE, X86, .codegen = "-join-splitedges=true"},
    {"no-store-merging", SIZE, X86, .codegen = "-combiner-store-merging=false"},
    {"no-constants-across-calls", SIZE, CPUS, .skipped = "ipsccp"},
    {"strength-reduction-for-registers", SIZE, X86, .codegen = "-lsr-insns-cost=false"},
    {"schedule-from-the-top", SIZE, X86, .codegen = "-misched-prera-direction=topdown"},
    {"no-machine-combining", SIZE, X86, .codegen = "-x86-machine-combiner=false"},
    {"layout-whole-chains", SIZE, X86, .codegen = "-ext-tsp-chain-split-threshold=0"},
    {"layout-few-jumps", SIZE, X86, .codegen = "-ext-tsp-fallthrough-weight-uncond=2"},
    {"schedule-as-written", SIZE, X86, .codegen = "-pre-RA-sched=source"},
    {"no-two-address-moves", SIZE, X86, .codegen = "-twoaddr-reschedule=false"},
    {"no-wide-bytes", SIZE, X86, .codegen = "-fixup-byte-word-insts=false"},
    {"shrink-wrap", SIZE, X86, .codegen = "-enable-shrink-wrap=true"},
    {"expand-memcpy", SIZE, X86, .codegen = "-max-store-memcpy=8 -max-store-memset=8"},
    {"reassociate", SIZE, CPUS, .after = "function(reassociate,early-cse<memssa>)"},
    {"rotate-loops", SIZE, CPUS,
     .after = "function(loop(loop-rotate<header-duplication>),simplifycfg)"},
    {"thread-jumps", SIZE, CPUS,
     .after = "function(jump-threading,correlated-propagation,simplifycfg)"},
    {"fold-many-branches", SIZE, CPUS,
     .after = "function(simplifycfg<bonus-inst-threshold=4;no-keep-loops>)"},
    {"rebuild-phis", SIZE, CPUS, .after = "function(reg2mem,sroa)"},
    {"no-reassociation", SIZE, CPUS, .skipped = "reassociate"},
    {"no-copy-optimisation", SIZE, CPUS, .skipped = "memcpyopt"},
    {"no-store-motion", SIZE, CPUS, .skipped = "mldst-motion"},
    {"keep-common-code-apart", SIZE, CPUS, .options = "-simplifycfg-sink-common=false"},
};

_Static_assert(COUNT_OF(actions) <= MOST_ACTIONS, "a plan keeps an action in one byte");

const struct action_table phase_actions = {actions, COUNT_OF(actions), .modelled = 90};
