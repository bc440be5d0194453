// Decodes the PTX instructions that tell a stub from real code.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "audit/code/body.h"
#include "formats/ptx.h"

namespace cubinet::audit {

class PtxProgram : public Program {
 public:
  // The text must outlive this. Throws FormatError.
  explicit PtxProgram(std::string_view text);

  const std::vector<formats::PtxFunction>& functions() const { return functions_; }
  Body body_of(uint32_t function);
  Step step(Address address) override;

 private:
  std::vector<Step> decode(uint32_t function) const;
  Step decode_call(std::string_view operands) const;

  std::vector<formats::PtxFunction> functions_;
  std::unordered_map<std::string_view, uint32_t> by_symbol_;
  std::vector<std::optional<std::vector<Step>>> decoded_;
};

}  // namespace cubinet::audit
