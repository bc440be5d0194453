// Prunes a binary in memory, and proves the result.
#include "audit/rewrite/proof.h"
#include "fuzz/entry_points.h"
#include "fuzz/sealing.h"

namespace cubinet::fuzz {
namespace {

// Whether it was rewritten. A damaged file may be refused at either step.
bool rewrite_and_prove(std::string_view input, const audit::Fitting& fitting) try {
  const audit::Rewrite result = audit::rewrite({input}, fitting);
  if (result.method == audit::Method::unchanged) {
    require(result.bytes.flatten() == input, "an unchanged file has its bytes");
    return true;
  }
  require(result.bytes.size() < expansion_limit, "a file grows only by its new cubins");
  require(result.method != audit::Method::zeroed || result.bytes.size() == input.size(),
          "a zeroed file has its size");
  const Exact output(result.bytes.flatten());
  audit::prove({input}, {output.view()}, result, fitting);
  return true;
} catch (const formats::FormatError&) {
  return false;
} catch (const audit::Immovable&) {
  return false;
} catch (const audit::Disproved&) {
  return false;
}

}  // namespace

bool rewriter(std::string_view input) {
  const size_t marker = input.find(splicer_marker);
  const Exact binary(seal_embedded_heads(std::string(input.substr(0, marker))));
  audit::Fitting fitting{.fleet = {.pools = {{.name = "H100", .sm = 90}}},
                         .keep_ptx = input.size() % 4 == 1,
                         .recompress = input.size() % 4 == 2};
  if (marker != std::string_view::npos)
    fitting.assemble = [&](const formats::FatbinEntry&, int) {
      const formats::Fatbin fatbin =
          formats::read_fatbin(input.substr(marker + splicer_marker.size()));
      if (fatbin.entries.empty()) throw formats::FormatError("there is no cubin to add");
      return std::string(fatbin.bytes.view());
    };
  return rewrite_and_prove(binary.view(), fitting);
}

}  // namespace cubinet::fuzz
