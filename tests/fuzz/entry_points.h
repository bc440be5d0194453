// One entry point for each parser that we wrote. libFuzzer and the property tests share them.
//
// Each takes any bytes, and passes what was read on to the code that uses it. A clean refusal
// is caught inside, so an exception that comes out is a finding, as is a crash or a hang.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cubinet::fuzz {

// What an input may expand to, as under `--max-expanded`.
inline constexpr size_t expansion_limit = 16'000'000;

// Stands between the files of one input.
inline constexpr std::string_view splicer_marker = "\n=next file=\n";

// These return whether the parser accepted the input.
bool elf(std::string_view input);  // and static archives, and DLLs
bool fatbin(std::string_view input);
bool cubin(std::string_view input);
bool ptx(std::string_view input);
bool tileir(std::string_view input);
bool bundle(std::string_view input);
bool plan(std::string_view input);  // a command line, then what `nvcc --dryrun` prints for it
bool slicer(std::string_view input);
bool splicer(std::string_view input);        // of cubins
bool bitcode(std::string_view input);        // and then the PTX that was made of it
bool rewriter(std::string_view input);       // a binary, then a fatbin to stand for any new cubin
bool architectures(std::string_view input);  // and fleet files

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

// What `read` returns, or nothing if it throws a Refusal.
template <typename Refusal, typename Read>
auto unless(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

}  // namespace cubinet::fuzz
