// librunnel-llvm has no code. It only needs LLVM, so that repairing the wheel brings LLVM along, and the CPU
// backend finds LLVM's functions through it on a machine that has none of its own.
