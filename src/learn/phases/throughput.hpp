// Estimates how long a module's machine code runs, with no profile.
#ifndef KERNHONE_LEARN_PHASES_THROUGHPUT_HPP
#define KERNHONE_LEARN_PHASES_THROUGHPUT_HPP

namespace llvm {
class Pass;
}

namespace kernhone {

// A pass that changes nothing, and sets `cycles` when its manager has finished. Only the ratio of
// two estimates for one program means anything.
llvm::Pass *create_throughput_estimator(double *cycles);

} // namespace kernhone

#endif
