// The read-back must notice each kind of mistake that a rewriter could make.
#include "audit/rewrite/proof.h"

#include "formats/elf_tables.h"
#include "pruning.h"

namespace cubinet::test {
namespace {

class Proof : public Prune {
 protected:
  void SetUp() override {
    link("whole.so", {"skips_a100", "general", "from_ampere"}, {"-Wl,-z,noseparate-code"});
    input = read("whole.so");
    result = audit::rewrite({input}, fitting);
    output = result.bytes.flatten();
  }

  std::string objection_to(const std::string& bytes) const try {
    audit::prove({input}, {bytes}, result, fitting);
    return {};
  } catch (const audit::Disproved& error) {
    return error.what();
  }

  uint64_t offset_of(std::string_view section) const {
    return formats::Bytes(output).offset_of(formats::Elf(output).find_section(section)->bytes);
  }

  std::string with_bit_flipped(uint64_t offset) const {
    std::string bytes = output;
    bytes.at(offset) ^= 8;
    return bytes;
  }

  audit::Fitting fitting{.fleet = fleet::parse_gpus({"H100@570"}), .recompress = true};
  std::string input;
  audit::Rewrite result;
  std::string output;
};

TEST_F(Proof, NoticesAChangeToAnImageToHostCodeOrToWhatLeadsToThem) {
  EXPECT_EQ(objection_to(output), "");
  EXPECT_NE(objection_to(with_bit_flipped(offset_of(".nv_fatbin") + 400)), "");
  EXPECT_THAT(objection_to(with_bit_flipped(offset_of(".nv_fatbin") + 16 + 28)),
              HasSubstr("would get no image"));
  EXPECT_THAT(objection_to(with_bit_flipped(offset_of(".text") + 100)),
              HasSubstr("host data has changed"));
  EXPECT_NE(objection_to(output.substr(0, output.size() - 100)), "");

  const audit::HostFile host({output});
  EXPECT_THAT(objection_to(with_bit_flipped(host.references().at(1).fields.at(0))),
              HasSubstr("no longer leads"));

  const formats::ElfHeaders headers(host.elf());
  for (size_t i = 0; i < headers.segments.size(); ++i) {
    if (headers.segments[i].p_filesz == 0) continue;
    const uint64_t field =
        headers.file.e_phoff + i * sizeof(Elf64_Phdr) + offsetof(Elf64_Phdr, p_offset);
    EXPECT_NE(objection_to(with_bit_flipped(field)), "") << "segment " << i;
  }
}

TEST_F(Proof, NoticesAnImageThatAPoolLosesOrCannotRead) {
  fitting.fleet = fleet::parse_gpus({"H100@570", "T4@570"});
  EXPECT_THAT(objection_to(output), HasSubstr("pool `T4` (sm_75) would get no image"));
  fitting.fleet = fleet::parse_gpus({"H100@535"});
  EXPECT_THAT(objection_to(output), HasSubstr("its driver cannot read"));
}

TEST_F(Proof, NoticesANewCubinThatLacksAKernel) {
  input = read(sample("only_ptx.o"));
  fitting.assemble = [&](const formats::FatbinEntry&, int) {
    return fatbin_in(nvpruned({"general"})[0]);
  };
  result = audit::rewrite({input}, fitting);
  EXPECT_THAT(objection_to(result.bytes.flatten()),
              HasSubstr("a cubin that does not stand for its PTX"));
}

}  // namespace
}  // namespace cubinet::test
