// Reads a cubin in place: its target, toolkit, kernels and variables.
//
// Three layouts exist: ELF ABI 7 (CUDA 12 and before), the first ABI 8 (CUDA 12.8
// and 12.9, from sm_100 on) and ABI 8 (CUDA 13). Each keeps the target's suffix and
// the toolkit somewhere else. Everything here throws FormatError.
#pragma once

#include <string_view>
#include <vector>

#include "core/manifest.h"
#include "formats/elf.h"

namespace cubinet::formats {

struct KernelCode {
  std::string_view symbol;
  uint32_t symbol_index = 0;
  const ElfSection* section = nullptr;  // `.text.SYMBOL`; its bytes are the machine code
};

bool is_cubin(Bytes bytes);

class Cubin {
 public:
  explicit Cubin(Bytes bytes);
  Cubin(const Cubin&) = delete;
  Cubin(Cubin&&) = default;

  const Elf& elf() const { return elf_; }
  const std::vector<ElfSymbol>& symbols() const { return symbols_; }

  Target target() const;
  // The sm of the PTX that it was assembled from, or zero.
  int source_sm() const;
  // Not known if the cubin does not say.
  Version toolkit() const;
  ImageTraits traits() const;
  // Built with -rdc: input to a device link.
  bool relocatable() const;

  // Sorted by symbol, as are kernels() and variables(). Quick: nothing is demangled.
  std::vector<KernelCode> kernel_code() const;
  // Shared memory is what the source declares, without the 1,024 bytes reserved from sm_90 on.
  std::vector<Kernel> kernels() const;
  // Device, constant and managed variables, without the compiler's own literals.
  std::vector<Variable> variables() const;

 private:
  Bytes note(std::string_view section) const;
  Suffix suffix() const;

  Elf elf_;
  std::vector<ElfSymbol> symbols_;
};

}  // namespace cubinet::formats
