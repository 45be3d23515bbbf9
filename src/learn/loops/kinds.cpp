#include "learn/loops/kinds.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace {

bool is_scalar(Type *type, const DataLayout &layout) {
    if (type->isPointerTy())
        return !type->getPointerAddressSpace() && !layout.isNonIntegralPointerType(type);
    return (type->isIntegerTy() || type->isFloatingPointTy()) && type->getScalarSizeInBits() <= 64;
}

operation_kind kind_of_call(const CallInst &call) {
    switch (call.getIntrinsicID()) {
    case Intrinsic::fma:
    case Intrinsic::fmuladd: return OPERATION_FLOAT_FUSED;
    case Intrinsic::sqrt: return OPERATION_FLOAT_DIVIDE;
    case Intrinsic::minnum:
    case Intrinsic::maxnum: return OPERATION_FLOAT_ADD;
    case Intrinsic::fabs:
    case Intrinsic::copysign:
    case Intrinsic::abs:
    case Intrinsic::bswap:
    case Intrinsic::fshl:
    case Intrinsic::fshr: return OPERATION_INTEGER;
    default: return isa<MinMaxIntrinsic, SaturatingInst>(call) ? OPERATION_INTEGER : OPERATION_CALL;
    }
}

} // namespace

bool kernhone::loops::is_hint(const Instruction &instruction) {
    return isa<AssumeInst, NoAliasScopeDeclInst, PseudoProbeInst>(instruction);
}

const char *kernhone::loops::obstacle_in(const Instruction &instruction) {
    if (is_hint(instruction) || isa<BranchInst>(instruction)) return nullptr;
    if (instruction.isTerminator()) return "it has a switch, or a jump that is not a plain branch";
    if (instruction.isVolatile() || instruction.isAtomic())
        return "it has a volatile or atomic access";
    const auto *call = dyn_cast<CallInst>(&instruction);
    if (call && (call->mayHaveSideEffects() || call->mayReadFromMemory() || call->isConvergent() ||
                 call->cannotDuplicate() || call->isInlineAsm() || call->hasOperandBundles()))
        return "it has a call that may touch memory, or have another effect";
    if (!call && !isa<LoadInst, StoreInst, PHINode, BinaryOperator, UnaryOperator, CastInst,
                      CmpInst, SelectInst, GetElementPtrInst, FreezeInst>(instruction))
        return "it works on vectors, aggregates or the stack";
    const DataLayout &layout = instruction.getDataLayout();
    bool has_scalars = isa<StoreInst>(instruction) || is_scalar(instruction.getType(), layout);
    for (const Value *operand : instruction.operand_values())
        has_scalars &= is_scalar(operand->getType(), layout);
    return has_scalars ? nullptr : "it works on values other than scalars of up to 64 bits";
}

operation_kind kernhone::loops::kind_of(const Instruction &instruction) {
    switch (instruction.getOpcode()) {
    case Instruction::Load: return OPERATION_LOAD;
    case Instruction::Store: return OPERATION_STORE;
    case Instruction::Mul: return OPERATION_MULTIPLY;
    case Instruction::ICmp:
    case Instruction::FCmp: return OPERATION_COMPARE;
    case Instruction::Select: return OPERATION_SELECT;
    case Instruction::FAdd:
    case Instruction::FSub: return OPERATION_FLOAT_ADD;
    case Instruction::FMul: return OPERATION_FLOAT_MULTIPLY;
    case Instruction::FDiv: return OPERATION_FLOAT_DIVIDE;
    case Instruction::FRem: return OPERATION_CALL;
    case Instruction::Call: return kind_of_call(cast<CallInst>(instruction));
    default:
        if (instruction.isIntDivRem())
            return isa<Constant>(instruction.getOperand(1)) && bytes_of(instruction) <= 4
                       ? OPERATION_MULTIPLY
                       : OPERATION_DIVIDE;
        return instruction.isCast() ? OPERATION_CONVERT : OPERATION_INTEGER;
    }
}

int kernhone::loops::fold_of(const Instruction &instruction, const TargetTransformInfo &target) {
    int opcode = static_cast<int>(instruction.getOpcode());
    const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
    Intrinsic::ID id = intrinsic ? intrinsic->getIntrinsicID() : Intrinsic::not_intrinsic;
    if (opcode == Instruction::FAdd || opcode == Instruction::FSub || id == Intrinsic::fmuladd) {
        bool may_fold = instruction.hasAllowReassoc() || target.enableOrderedReductions();
        return may_fold ? Instruction::FAdd : 0;
    }
    if (isa<MinMaxIntrinsic>(instruction) || id == Intrinsic::minnum || id == Intrinsic::maxnum)
        return -static_cast<int>(id);
    if (isa<CmpInst>(instruction)) // with a select, it may find the largest value
        return isa<ICmpInst>(instruction) || instruction.hasNoNaNs() ? opcode : 0;
    if (opcode == Instruction::Sub) return Instruction::Add;
    return instruction.isAssociative() ? opcode : 0;
}

int kernhone::loops::bytes_of(const Instruction &instruction) {
    const DataLayout &layout = instruction.getDataLayout();
    auto size = [&](const Value *value) {
        return static_cast<int>(layout.getTypeStoreSize(value->getType()).getFixedValue());
    };
    if (isa<StoreInst, CmpInst>(instruction)) return size(instruction.getOperand(0));
    return std::max(size(&instruction), instruction.isCast() ? size(instruction.getOperand(0)) : 0);
}
