// The 41 cases that the public study cuda-fatbin-precedence, by bechirBOUALI, ran on an sm_89 GPU,
// in the order of its matrix. Its results are the oracle; the containers are rebuilt here.
#include "audit/environment.h"
#include "formats/fatbin.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

// What the driver ran.
enum class Ran { a, b, nothing };

std::string entry(char variant, const std::string& target) {
  const std::string bytes = read_file(sample(fmt::format("variant_{}.fatbin", variant)));
  for (const formats::FatbinEntry& each : formats::read_fatbin(bytes).entries)
    if (to_string(each.traits.target) == target) return std::string(each.bytes.view());
  throw std::invalid_argument(target);
}

template <typename Number>
std::string patched(std::string bytes, size_t offset, Number value) {
  store_little_endian(&bytes[offset], value);
  return bytes;
}

std::string labelled(const std::string& entry, uint32_t sm) { return patched(entry, 28, sm); }
std::string declaring(const std::string& bytes, uint64_t size) { return patched(bytes, 8, size); }
uint64_t payload_size(const std::string& entry) { return formats::Bytes(entry).u64(8); }

std::string flagged(const std::string& entry, int bit) {
  return patched(entry, 40, formats::Bytes(entry).u64(40) | uint64_t{1} << bit);
}

std::string fatbin(const std::string& entries) {
  return declaring(std::string(formats::fatbin_signature) + std::string(8, '\0'), entries.size()) +
         entries;
}

struct Case {
  std::string container;
  Ran ran;
  // Its sizes or labels contradict its contents. No tool writes that, so refusing it is right too.
  bool is_malformed = false;
};

std::vector<Case> cases() {
  const std::string a = entry('a', "sm_89");
  const std::string b = entry('b', "sm_89");
  const std::string a86 = entry('a', "sm_86");
  const std::string b86 = entry('b', "sm_86");
  const std::string a80 = entry('a', "sm_80");
  const std::string a75 = entry('a', "sm_75");
  const std::string ptx_a = entry('a', "compute_89");
  const std::string ptx_b = entry('b', "compute_89");
  const std::string ptx_b75 = entry('b', "compute_75");
  const std::string yielding = flagged(a, 24);
  const std::string b_cubin = b.substr(b.size() - payload_size(b));
  const std::string second_wins = fatbin(yielding + b);
  return {
      {fatbin(a), Ran::a},
      {fatbin(a + b), Ran::a},
      {fatbin(b + a), Ran::b},
      {fatbin(ptx_a + ptx_b), Ran::b},
      {fatbin(ptx_b + ptx_a), Ran::a},
      {fatbin(a + b86), Ran::a},
      {fatbin(b86 + a), Ran::a},
      {fatbin(a80 + b86), Ran::b},
      {fatbin(b86 + a80), Ran::b},
      {fatbin(a75 + a80 + b86), Ran::b},
      {fatbin(b86 + a80 + a75), Ran::b},
      {fatbin(a75), Ran::nothing},
      {fatbin(a75 + ptx_b75), Ran::b},
      {fatbin(ptx_b75 + a75), Ran::b},
      {fatbin(ptx_a + b), Ran::b},
      {fatbin(b + ptx_a), Ran::b},
      {fatbin(a86 + ptx_b), Ran::a},
      {fatbin(ptx_b + a86), Ran::a},
      {fatbin(labelled(a86, 89)), Ran::a, true},
      {fatbin(labelled(a, 86)), Ran::a, true},
      {fatbin(labelled(a75, 89)), Ran::nothing, true},
      {fatbin(labelled(a, 75)), Ran::nothing, true},
      {fatbin(labelled(a75, 89) + b), Ran::nothing, true},
      {fatbin(flagged(a, 20)), Ran::nothing},
      {fatbin(flagged(a, 21)), Ran::nothing},
      {fatbin(yielding), Ran::a},
      {second_wins, Ran::b},
      {fatbin(a + flagged(b, 24)), Ran::a},
      {fatbin(declaring(ptx_a, 200)), Ran::a, true},
      {fatbin(declaring(ptx_b, 200)), Ran::b, true},
      {fatbin(declaring(ptx_a, 0)), Ran::a, true},
      {fatbin(declaring(a, payload_size(a) + b_cubin.size()) + b_cubin), Ran::a},
      {fatbin(declaring(a, payload_size(a) + b.size()) + b), Ran::a},
      {fatbin(declaring(yielding, payload_size(a) + b.size()) + b), Ran::a},
      {fatbin(yielding) + b, Ran::a, true},
      {declaring(fatbin(yielding), a.size() + 1) + b, Ran::b, true},
      {declaring(second_wins, a.size()), Ran::a, true},
      {declaring(second_wins, a.size() + 1), Ran::b, true},
      {declaring(second_wins, 0x80000000 + a.size() + b.size()), Ran::nothing, true},
      {declaring(second_wins, 0x100000000 + a.size()), Ran::a, true},
  };
}

class Precedence : public Environments {
 protected:
  // Empty if the input is refused as damaged.
  std::optional<Ran> predict(const std::string& input) const {
    const std::string found = verdict(input, "sm_89@595");
    if (found == "native" || found == "jit") return Ran::a;
    if (found == "stub" || found == "fails") return found == "stub" ? Ran::b : Ran::nothing;
    EXPECT_THAT(found, HasSubstr("CB0211"));
    return std::nullopt;
  }
};

TEST_F(Precedence, EachMeasuredCaseIsPredictedOrRefusedAsDamaged) {
  size_t number = 0;
  for (const auto& [container, ran, is_malformed] : cases()) {
    SCOPED_TRACE(++number);
    EXPECT_EQ(predict(write("case.fatbin", container)),
              is_malformed ? std::nullopt : std::optional(ran));
  }
  EXPECT_EQ(number, 40);

  write("app/k.fatbin", fatbin(entry('a', "compute_89") + entry('b', "sm_89")));
  EXPECT_EQ(predict(image("image", {layer("app")}, {"CUDA_FORCE_PTX_JIT=1"})), Ran::a);
}

TEST_F(Precedence, TheDriverTriesNothingElseIfItCannotLoadItsChoice) {
  const std::string old_ptx = replace_all(entry('a', "compute_75"), ".version 9.0", ".version 8.0");
  const std::string lowered = patched<uint16_t>(old_ptx, 26, 8);
  EXPECT_EQ(verdict(write("one.fatbin", fatbin(lowered)), "L4@535"), "jit");
  for (const char* nearer : {"compute_89", "sm_80"})
    EXPECT_EQ(verdict(write("two.fatbin", fatbin(lowered + entry('a', nearer))), "L4@535"),
              "fails");
}

}  // namespace
}  // namespace cubinet::test
