#include "learn/embed/entities.h"

// clang-format off
const char *const entity_names[ENTITY_COUNT] = {
    [1] = "ret", "br", "switch", "indirectbr", "invoke",
    [7] = "unreachable", "add", "fadd", "sub", "fsub", "mul", "fmul", "udiv", "sdiv", "fdiv",
    "urem", "srem", "frem", "shl", "lshr", "ashr", "and", "or", "xor", "alloca", "load", "store",
    "getelementptr", "trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc",
    "fpext", "ptrtoint", "inttoptr", "bitcast", "icmp", "fcmp", "phi", "call", "select",
    [49] = "va_arg", "extractelement", "insertelement", "shufflevector", "extractvalue",
    "insertvalue", "fence", "cmpxchg", "atomicrmw", "resume", "landingpad", "addrspacecast",
    "cleanupret", "catchret", "catchpad", "cleanuppad", "catchswitch", "fneg", "callbr", "freeze",
    "ptrtoaddr",

    [TYPE_VOID] = "voidTy", "floatTy", "integerTy", "structTy", "arrayTy", "pointerTy", "vectorTy",
    "tokenTy", "unknownTy",

    [KIND_FUNCTION] = "function", "pointer", "constant", "label", "variable",

    [FIRST_FLOAT_PREDICATE] = "fcmp.false", "fcmp.oeq", "fcmp.ogt", "fcmp.oge", "fcmp.olt",
    "fcmp.ole", "fcmp.one", "fcmp.ord", "fcmp.uno", "fcmp.ueq", "fcmp.ugt", "fcmp.uge", "fcmp.ult",
    "fcmp.ule", "fcmp.une", "fcmp.true",

    [FIRST_INTEGER_PREDICATE] = "icmp.eq", "icmp.ne", "icmp.ugt", "icmp.uge", "icmp.ult",
    "icmp.ule", "icmp.sgt", "icmp.sge", "icmp.slt", "icmp.sle",

    [FIRST_ATOMIC_OPERATION] = "atomicrmw.xchg", "atomicrmw.add", "atomicrmw.sub", "atomicrmw.and",
    "atomicrmw.nand", "atomicrmw.or", "atomicrmw.xor", "atomicrmw.max", "atomicrmw.min",
    "atomicrmw.umax", "atomicrmw.umin", "atomicrmw.fadd", "atomicrmw.fsub", "atomicrmw.fmax",
    "atomicrmw.fmin", "atomicrmw.uinc_wrap", "atomicrmw.udec_wrap", "atomicrmw.usub_cond",
    "atomicrmw.usub_sat", "atomicrmw.fmaximum", "atomicrmw.fminimum",

    [FIRST_ORDERING] = "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst",

    [ACCESS_VOLATILE] = "volatile",

    [FIRST_ADDRESS_SPACE] = "addrspace.1", "addrspace.2", "addrspace.3", "addrspace.4",
    "addrspace.5", "addrspace.6", "addrspace.7", "addrspace.8", "addrspace.9", "addrspace.other",
};
// clang-format on
