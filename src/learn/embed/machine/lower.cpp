#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "learn/embed/machine/words.hpp"

extern "C" {
#include "learn/embed/machine/lower.h"
}

using namespace llvm;

namespace {

const char *register_word(const MachineOperand &operand) {
    static const char *const words[][2] = {
        {"use.8", "def.8"},     {"use.16", "def.16"},   {"use.32", "def.32"},
        {"use.64", "def.64"},   {"use.128", "def.128"}, {"use.256", "def.256"},
        {"use.512", "def.512"},
    };
    if (!operand.getReg() || operand.isImplicit()) return nullptr;
    if (operand.getReg().isPhysical()) return operand.isDef() ? "def.physical" : "use.physical";
    const MachineRegisterInfo &info = operand.getParent()->getMF()->getRegInfo();
    uint64_t bits =
        info.getTargetRegisterInfo()->getRegSizeInBits(operand.getReg(), info).getKnownMinValue();
    return words[Log2_64_Ceil(std::clamp<uint64_t>(bits, 8, 512) / 8)][operand.isDef()];
}

const char *operand_word(const MachineOperand &operand) {
    if (operand.isReg()) return register_word(operand);
    if (operand.isImm() || operand.isCImm() || operand.isFPImm()) return "immediate";
    if (operand.isFI()) return "frame";
    if (operand.isMBB()) return "block";
    return operand.isRegMask() ? "clobbers" : "symbol";
}

// The name's leading capitals: ADD of ADD32rm, LDRW of LDRWui. The rest says what operands do.
void spell_opcode(const MachineInstr &instruction, machine_words &words) {
    const TargetSubtargetInfo &target = instruction.getMF()->getSubtarget();
    StringRef name = target.getInstrInfo()->getName(instruction.getOpcode());
    StringRef stem = name.take_while([](char letter) { return isUpper(letter) || letter == '_'; });
    std::string word = (stem.empty() ? name : stem.rtrim('_')).str();
    if (isTargetSpecificOpcode(instruction.getOpcode()))
        word.insert(0, Triple::getArchTypeName(target.getTargetTriple().getArch()).str() + ".");
    word.copy(words.opcode, sizeof words.opcode - 1);
}

class Onlooker : public MachineFunctionPass {
  public:
    static char ID;
    Onlooker(machine_visitor *visitor, void *its_context)
        : MachineFunctionPass(ID), visit(visitor), context(its_context) {}

    void getAnalysisUsage(AnalysisUsage &usage) const override {
        usage.setPreservesAll();
        MachineFunctionPass::getAnalysisUsage(usage);
    }

    bool runOnMachineFunction(MachineFunction &function) override {
        std::string symbol = function.getName().str();
        machine_place place = {symbol.c_str(), 0, 0, true};
        for (const MachineBasicBlock &block : function) {
            place.block = block.getNumber();
            place.position = 0;
            for (const MachineInstr &instruction : block) {
                if (instruction.isDebugOrPseudoInstr()) continue;
                machine_words words = kernhone::words_of(instruction);
                visit(context, &place, &words);
                place.position++;
                place.starts_function = false;
            }
        }
        return false;
    }

  private:
    machine_visitor *visit;
    void *context;
};

char Onlooker::ID;

} // namespace

machine_words kernhone::words_of(const MachineInstr &instruction) {
    machine_words words{};
    spell_opcode(instruction, words);
    const TargetInstrInfo &target = *instruction.getMF()->getSubtarget().getInstrInfo();
    const std::pair<bool, const char *> traits[MOST_MACHINE_WORDS] = {
        {instruction.mayLoad(), "loads"},
        {instruction.mayStore(), "stores"},
        {instruction.isCall(), "calls"},
        {instruction.isBranch(), "branches"},
        {instruction.isReturn(), "returns"},
        {instruction.isCompare(), "compares"},
        {instruction.isCommutable(), "commutes"},
        {instruction.mayRaiseFPException(), "traps"},
        {instruction.getNumDefs() && instruction.isRegTiedToUseOperand(0), "overwrites"},
        {target.isTriviallyReMaterializable(instruction), "rematerialises"},
    };
    const char **next = words.traits;
    for (auto [has, word] : traits)
        if (has) *next++ = word;
    next = words.operands;
    for (const MachineOperand &operand : instruction.operands())
        if (next < words.operands + MOST_MACHINE_WORDS && (*next = operand_word(operand))) next++;
    return words;
}

bool machine_lower(LLVMModuleRef wrapped, machine_visitor *visit, void *context, error *error) {
    InitializeAllTargetInfos();
    InitializeAllTargets();
    InitializeAllTargetMCs();
    Module &module = *unwrap(wrapped);
    std::string reason;
    if (raw_string_ostream stream(reason); verifyModule(module, &stream))
        return FAIL(error, "the IR is not valid: %s",
                    StringRef(reason).split('\n').first.str().c_str());
    if (module.getTargetTriple().empty())
        module.setTargetTriple(Triple(LLVM_DEFAULT_TARGET_TRIPLE));
    const Triple &triple = module.getTargetTriple();
    const Target *target = TargetRegistry::lookupTarget(triple, reason);
    if (!target || triple.isGPU() || triple.isWasm())
        return FAIL(error, "there are no machine instructions to embed for %s",
                    triple.str().c_str());
    std::optional<Reloc::Model> relocation;
    if (module.getPICLevel() != PICLevel::NotPIC) relocation = Reloc::PIC_;
    std::unique_ptr<TargetMachine> machine(
        target->createTargetMachine(triple, "", "", {}, relocation, module.getCodeModel()));
    module.setDataLayout(machine->createDataLayout());

    legacy::PassManager passes;
    TargetPassConfig *pipeline = machine->createPassConfig(passes);
    passes.add(createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
    passes.add(pipeline);
    passes.add(new MachineModuleInfoWrapperPass(machine.get()));
    pipeline->insertPass(&MachineSchedulerID, new Onlooker(visit, context));
    if (pipeline->addISelPasses()) return FAIL(error, "LLVM cannot select its instructions");
    pipeline->addMachinePasses();
    pipeline->setInitialized();
    passes.add(createFreeMachineFunctionPass());
    passes.run(module);
    return true;
}
