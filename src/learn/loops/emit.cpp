#include "learn/loops/emit.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;
using namespace kernhone::loops;

namespace {

class Emitter {
  public:
    Emitter(const Lifted &source, const struct graph &nodes, const struct plan &chosen)
        : lifted(source), body(source.body), graph(nodes), plan(chosen), loop(*source.loop),
          header(loop.getHeader()), function(*header->getParent()), context(header->getContext()),
          loop_id(loop.getLoopID()), place(loop.getStartLoc()), builder(context) {}

    void run(FunctionAnalysisManager &analyses) {
        compute_invariants(analyses);
        make_scopes();
        resume = new_block("strip.rest");
        BasicBlock *top = new_block("strip", resume);
        open_strips(top);
        emit_strip();
        close_strips(top);
        resume_loop();
    }

  private:
    // How far the loop has come: the iterations done, and the value of each carry.
    struct Progress {
        Value *done = nullptr;
        DenseMap<PHINode *, Value *> carried;
    };

    const Lifted &lifted;
    const struct body &body;
    const struct graph &graph;
    const struct plan &plan;
    Loop &loop;
    BasicBlock *header, *preheader = nullptr, *resume = nullptr;
    Function &function;
    LLVMContext &context;
    MDNode *loop_id;
    DebugLoc place;
    IRBuilder<> builder;

    Value *trips = nullptr, *in_strips = nullptr;
    SmallVector<Value *> starts;
    DenseMap<PHINode *, Value *> steps;
    SmallVector<Metadata *> scopes; // one for each stream, and the last for the buffers
    SmallVector<std::pair<BasicBlock *, Progress>, 0> ways_out;
    Progress before, after; // the strip
    SmallVector<AllocaInst *> buffers = SmallVector<AllocaInst *>(MOST_OPERATIONS);

    // Of the part that is being written.
    BasicBlock *part_entry = nullptr;
    PHINode *index = nullptr;
    SmallVector<Value *> values;

    BasicBlock *new_block(const char *name, BasicBlock *next = nullptr) {
        return BasicBlock::Create(context, name, &function, next ? next : resume ? resume : header);
    }

    Value *number(int64_t value) {
        return ConstantInt::getSigned(builder.getInt64Ty(), value);
    }

    MDNode *new_loop_id() {
        Metadata *no[] = {MDString::get(context, DISTRIBUTE_OPTION),
                          ConstantAsMetadata::get(builder.getFalse())};
        return makePostTransformationMetadata(context, loop_id, {"llvm.loop.distribute."},
                                              {MDNode::get(context, no)});
    }

    void compute_invariants(FunctionAnalysisManager &analyses) {
        preheader = loop.getLoopPreheader();
        auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
        if (!preheader)
            preheader =
                InsertPreheaderForLoop(&loop, &analyses.getResult<DominatorTreeAnalysis>(function),
                                       &analyses.getResult<LoopAnalysis>(function), nullptr, false);
        SCEVExpander expander(evolution, "strip", false);
        auto expand = [&](const SCEV *expression) {
            return expander.expandCodeFor(expression, nullptr, preheader->getTerminator());
        };
        for (const SCEV *start : lifted.stream_starts) starts.push_back(expand(start));
        for (auto [phi, step] : lifted.inductions) steps[phi] = expand(step);
        Value *backedges = expand(lifted.backedges);
        expander.clear();

        preheader->getTerminator()->eraseFromParent();
        builder.SetInsertPoint(preheader);
        builder.SetCurrentDebugLocation(place);
        backedges = builder.CreateZExt(backedges, builder.getInt64Ty());
        trips = builder.CreateAdd(backedges, number(1), "trips");
        in_strips = builder.CreateAnd(body.has_live_out ? backedges : trips, number(-body.strip));
    }

    void make_scopes() {
        MDBuilder metadata(context);
        MDNode *domain = metadata.createAnonymousAliasScopeDomain("strip");
        for (int stream = 0; stream <= body.stream_count; stream++) {
            bool is_needed = stream == body.stream_count || graph.dependences.checked[stream];
            scopes.push_back(is_needed ? metadata.createAnonymousAliasScope(domain) : nullptr);
        }
    }

    // Tells the vectoriser what the checks have shown, or it would check again in every strip.
    void add_scopes(Instruction *access, int stream) {
        auto extend = [&](unsigned kind, ArrayRef<Metadata *> more) {
            MDNode *known = lifted.has_own_scopes ? nullptr : access->getMetadata(kind);
            access->setMetadata(kind, more.empty()
                                          ? known
                                          : MDNode::concatenate(known, MDNode::get(context, more)));
        };
        SmallVector<Metadata *> own, apart;
        if (scopes.back()) apart.push_back(scopes.back());
        if (stream != ABSENT && scopes[stream]) {
            own.push_back(scopes[stream]);
            EACH_BIT (other, graph.dependences.checked[stream]) apart.push_back(scopes[other]);
        }
        extend(LLVMContext::MD_alias_scope, own);
        extend(LLVMContext::MD_noalias, apart);
    }

    Value *address_in_strip(int stream, int64_t offset) {
        Value *moved = builder.CreateMul(before.done, number(body.streams[stream].stride));
        return builder.CreatePtrAdd(starts[stream], builder.CreateAdd(moved, number(offset)));
    }

    // Whether two streams keep apart during this strip. The sums wrap as addresses do, and they are
    // frozen because a guarded access may have an address that is never used.
    Value *keeps_apart(int one, int other) {
        Type *word = function.getDataLayout().getIntPtrType(context);
        int64_t lengths[2];
        Value *lowest[2];
        for (int side = 0; side < 2; side++) {
            int at = side ? other : one;
            const stream &moving = body.streams[at];
            int64_t travel = moving.stride * (body.strip - 1);
            int64_t offset = moving.low + std::min<int64_t>(travel, 0);
            lengths[side] = moving.high - moving.low + std::abs(travel);
            lowest[side] = builder.CreatePtrToInt(address_in_strip(at, offset), word);
        }
        Value *gap = builder.CreateFreeze(builder.CreateSub(lowest[1], lowest[0]));
        return builder.CreateICmpUGE(builder.CreateAdd(gap, ConstantInt::get(word, lengths[1] - 1)),
                                     ConstantInt::get(word, lengths[0] + lengths[1] - 1));
    }

    void leave_unless(Value *condition, const Progress &progress) {
        BasicBlock *next = new_block("strip.on");
        ways_out.emplace_back(builder.GetInsertBlock(), progress);
        builder.CreateCondBr(condition, next, resume);
        builder.SetInsertPoint(next);
    }

    // Null if there is nothing to check.
    Value *check_streams(bool have_one_stride) {
        Value *all = nullptr;
        for (int one = 0; one < body.stream_count; one++)
            EACH_BIT (other, graph.dependences.checked[one] & first_bits(one)) {
                if ((body.streams[one].stride == body.streams[other].stride) != have_one_stride)
                    continue;
                Value *apart = keeps_apart(one, other);
                all = all ? builder.CreateAnd(all, apart) : apart;
            }
        return all;
    }

    auto carries() const {
        return make_filter_range(header->phis(),
                                 [&](PHINode &phi) { return !steps.contains(&phi); });
    }

    void open_strips(BasicBlock *top) {
        before.done = number(0);
        for (PHINode &phi : carries())
            before.carried[&phi] = phi.getIncomingValueForBlock(preheader);
        leave_unless(builder.CreateIsNotNull(in_strips), before);
        // Streams of one stride keep their distance, so one check serves all strips.
        if (Value *apart = check_streams(true)) leave_unless(apart, before);

        BasicBlock *entry = builder.GetInsertBlock();
        builder.CreateBr(top);
        top->moveBefore(resume);
        builder.SetInsertPoint(top);
        before.done = start_phi(before.done, entry, "strip.first");
        for (PHINode &phi : carries())
            before.carried[&phi] = start_phi(before.carried[&phi], entry, "strip.carry");
    }

    void emit_parts() {
        for (Metadata *scope : scopes)
            if (scope) builder.CreateNoAliasScopeDeclaration(MDNode::get(context, scope));
        struct part part;
        for (int which = 0; which < plan.part_count; which++) {
            plan_schedule(&plan, &graph, which, &part);
            emit_part(part);
        }
        for (AllocaInst *buffer : buffers)
            if (buffer) builder.CreateLifetimeEnd(buffer);
    }

    // Streams of different strides meet only in passing. The strips in which they do run in the
    // written order, and the next ones are distributed again.
    void emit_strip() {
        Value *apart = check_streams(false);
        if (!apart) return emit_parts();
        BasicBlock *from = builder.GetInsertBlock(), *usual = new_block("strip.apart");
        builder.SetInsertPoint(usual);
        emit_parts();
        Progress distributed = after;
        BasicBlock *usual_end = builder.GetInsertBlock(), *rare = new_block("strip.overlap");
        builder.SetInsertPoint(from);
        builder.CreateCondBr(apart, usual, rare);

        builder.SetInsertPoint(rare);
        scopes.assign(scopes.size(), nullptr);
        struct part whole;
        part_as_written(&body, &whole);
        emit_part(whole);
        BasicBlock *rare_end = builder.GetInsertBlock(), *join = new_block("strip.join");
        builder.CreateBr(join);
        builder.SetInsertPoint(usual_end);
        builder.CreateBr(join);
        builder.SetInsertPoint(join);
        for (PHINode &phi : carries()) {
            PHINode *merged = start_phi(distributed.carried[&phi], usual_end, "strip.carry");
            merged->addIncoming(after.carried[&phi], rare_end);
            after.carried[&phi] = merged;
        }
    }

    PHINode *start_phi(Value *first, BasicBlock *from, const char *name) {
        PHINode *phi = builder.CreatePHI(first->getType(), 2, name);
        phi->addIncoming(first, from);
        return phi;
    }

    void close_strips(BasicBlock *top) {
        BasicBlock *latch = builder.GetInsertBlock(), *end = new_block("strip.end");
        after.done = builder.CreateNUWAdd(before.done, number(body.strip));
        cast<PHINode>(before.done)->addIncoming(after.done, latch);
        for (PHINode &phi : carries())
            cast<PHINode>(before.carried[&phi])->addIncoming(after.carried[&phi], latch);
        builder.CreateCondBr(builder.CreateICmpEQ(after.done, in_strips), end, top)
            ->setMetadata(LLVMContext::MD_loop, new_loop_id());

        builder.SetInsertPoint(end);
        after.done = in_strips;
        ways_out.emplace_back(end, after);
        if (body.has_live_out) {
            builder.CreateBr(resume);
            return;
        }
        BasicBlock *exit = loop.getExitBlock();
        for (PHINode &phi : exit->phis())
            phi.addIncoming(phi.getIncomingValueForBlock(loop.getLoopLatch()), end);
        builder.CreateCondBr(builder.CreateICmpEQ(in_strips, trips), exit, resume);
    }

    Value *advance(Value *value, Value *distance) {
        return value->getType()->isPointerTy() ? builder.CreatePtrAdd(value, distance)
                                               : builder.CreateAdd(value, distance);
    }

    Value *induction_after(PHINode *phi, Value *iterations) {
        Value *step = steps[phi];
        iterations = builder.CreateZExtOrTrunc(iterations, step->getType());
        return advance(phi->getIncomingValueForBlock(preheader),
                       builder.CreateMul(iterations, step));
    }

    void resume_loop() {
        builder.SetInsertPoint(resume);
        Progress reached;
        PHINode *done = builder.CreatePHI(builder.getInt64Ty(), 4, "strip.done");
        for (auto &[from, progress] : ways_out) done->addIncoming(progress.done, from);
        for (PHINode &phi : carries()) {
            PHINode *merged = builder.CreatePHI(phi.getType(), 4, "strip.carried");
            for (auto &[from, progress] : ways_out)
                merged->addIncoming(progress.carried[&phi], from);
            reached.carried[&phi] = merged;
        }
        for (PHINode &phi : header->phis()) {
            Value *first =
                steps.contains(&phi) ? induction_after(&phi, done) : reached.carried[&phi];
            phi.setIncomingValueForBlock(preheader, first);
        }
        header->replacePhiUsesWith(preheader, resume);
        builder.CreateBr(header);
        loop.setLoopID(new_loop_id());
    }

    Value *value_of(const Input &input) const {
        return input.operation == ABSENT ? input.invariant : values[input.operation];
    }

    // A buffer holds whole bytes, since the vectoriser gives up on accesses to less.
    Type *stored_type(int at) const {
        Type *type = lifted.origins[at].type;
        if (!type->isIntegerTy()) return type;
        return IntegerType::get(context, std::max(8U, bit_ceil(type->getIntegerBitWidth())));
    }

    void make_buffer(int at) {
        IRBuilder<> entry(&function.getEntryBlock(), function.getEntryBlock().begin());
        entry.SetCurrentDebugLocation(DebugLoc());
        buffers[at] = entry.CreateAlloca(ArrayType::get(stored_type(at), body.strip), nullptr,
                                         "strip.buffer");
        buffers[at]->setAlignment(Align(body.vector_bytes));
        builder.CreateLifetimeStart(buffers[at]);
    }

    Value *slot_of(int at) {
        return builder.CreateInBoundsGEP(stored_type(at), buffers[at], index);
    }

    Instruction *in_buffer_scope(Instruction *access) {
        access->setMetadata(LLVMContext::MD_alias_scope, MDNode::get(context, scopes.back()));
        return access;
    }

    void save(int at) {
        Value *widened = builder.CreateZExtOrBitCast(values[at], stored_type(at));
        in_buffer_scope(builder.CreateStore(widened, slot_of(at)));
    }

    Value *fetch(int at) {
        Value *widened = in_buffer_scope(builder.CreateLoad(stored_type(at), slot_of(at)));
        return builder.CreateTruncOrBitCast(widened, lifted.origins[at].type);
    }

    Value *address_of(const operation &access) {
        Value *first;
        {
            IRBuilderBase::InsertPointGuard back(builder);
            builder.SetInsertPoint(part_entry->getTerminator());
            first = address_in_strip(access.stream, access.offset);
        }
        int64_t stride = body.streams[access.stream].stride;
        if (!stride) return first;
        // Behind a guard, the strip's first address may lie outside the object.
        return builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), std::abs(stride)), first,
                                 stride < 0 ? builder.CreateNSWNeg(index) : index, "",
                                 access.guard == ABSENT ? GEPNoWrapFlags::inBounds()
                                                        : GEPNoWrapFlags::none());
    }

    Value *compute(int at) {
        const Origin &origin = lifted.origins[at];
        const operation &facts = body.operations[at];
        if (!origin.instruction)
            return builder.CreateSelect(value_of(origin.inputs[0]), value_of(origin.inputs[1]),
                                        value_of(origin.inputs[2]));
        Instruction *copy = origin.instruction->clone();
        for (auto [operand, input] : zip(copy->operands(), origin.inputs))
            operand = value_of(input) ? value_of(input) : address_of(facts);
        if (is_access(&facts)) add_scopes(copy, facts.stream);
        if (auto *call = dyn_cast<CallInst>(copy)) call->setTailCall(false);
        copy->insertInto(builder.GetInsertBlock(), builder.GetInsertPoint());
        return copy;
    }

    // Takes the leading steps that share a guard, and gives the rest.
    ArrayRef<int> compute_guarded(ArrayRef<int> left, const part &part) {
        int guard = body.operations[left.front()].guard;
        ArrayRef<int> run = left.take_while([&](int at) {
            return has_bit(part.computed, at) && body.operations[at].guard == guard;
        });
        BasicBlock *from = builder.GetInsertBlock(), *guarded = new_block("part.if");
        BasicBlock *join = new_block("part.join");
        builder.CreateCondBr(values[guard], guarded, join);
        builder.SetInsertPoint(guarded);
        for (int at : run) values[at] = compute(at);
        builder.CreateBr(join);
        builder.SetInsertPoint(join);
        for (int at : run) {
            if (body.operations[at].kind == OPERATION_STORE) continue;
            PHINode *merged = start_phi(values[at], guarded, "");
            merged->addIncoming(PoisonValue::get(merged->getType()), from);
            values[at] = merged;
        }
        for (int at : run)
            if (has_bit(part.saved, at)) save(at);
        return left.drop_front(run.size());
    }

    PHINode *header_phi(int at) const {
        return dyn_cast_or_null<PHINode>(lifted.origins[at].instruction);
    }

    void open_part(const part &part, BasicBlock *top) {
        values.assign(MOST_OPERATIONS, nullptr);
        part_entry = builder.GetInsertBlock();
        EACH_BIT (at, part.saved) make_buffer(at);
        EACH_BIT (at, part.computed)
            if (PHINode *phi = header_phi(at))
                values[at] =
                    steps.contains(phi) ? induction_after(phi, before.done) : before.carried[phi];
        builder.CreateBr(top);
        builder.SetInsertPoint(top);
        index = start_phi(number(0), part_entry, "part.index");
        EACH_BIT (at, part.computed)
            if (values[at]) values[at] = start_phi(values[at], part_entry, "part.carry");
    }

    void close_part(const part &part, BasicBlock *top) {
        BasicBlock *latch = builder.GetInsertBlock(), *end = new_block("part.end");
        EACH_BIT (at, part.computed) {
            PHINode *phi = header_phi(at);
            if (!phi) continue;
            Value *next = steps.contains(phi)
                              ? advance(values[at], steps[phi])
                              : after.carried[phi] = value_of(lifted.origins[at].inputs.front());
            cast<PHINode>(values[at])->addIncoming(next, latch);
        }
        Value *next = builder.CreateAdd(index, number(1), "", true, true);
        index->addIncoming(next, latch);
        builder.CreateCondBr(builder.CreateICmpEQ(next, number(body.strip)), end, top)
            ->setMetadata(LLVMContext::MD_loop, new_loop_id());
        builder.SetInsertPoint(end);
    }

    void emit_part(const part &part) {
        BasicBlock *top = new_block("part");
        open_part(part, top);
        for (ArrayRef<int> left(part.steps, part.step_count); !left.empty();) {
            int at = left.front();
            if (has_bit(part.fetched, at)) {
                values[at] = fetch(at);
            } else if (body.operations[at].guard != ABSENT) {
                left = compute_guarded(left, part);
                continue;
            } else if (!header_phi(at)) {
                values[at] = compute(at);
            }
            if (has_bit(part.saved, at)) save(at);
            left = left.drop_front();
        }
        close_part(part, top);
    }
};

} // namespace

void kernhone::loops::emit(const Lifted &lifted, const struct graph &graph, const struct plan &plan,
                           FunctionAnalysisManager &analyses) {
    Emitter(lifted, graph, plan).run(analyses);
}
