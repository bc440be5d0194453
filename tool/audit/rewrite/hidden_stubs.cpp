#include "audit/rewrite/hidden_stubs.h"

#include "audit/judge/precedence.h"
#include "audit/judge/stubs.h"
#include "audit/rewrite/fitting.h"

namespace cubinet::audit {
namespace {

using Bodies = std::map<std::string, Body, std::less<>>;

Bodies bodies_in(const formats::FatbinEntry& entry) {
  Bodies bodies;
  const auto add = [&](std::string_view symbol, Body body, uint64_t /*size*/) {
    bodies.emplace(symbol, body);
  };
  std::string buffer;
  if (entry.traits.target.kind == ImageKind::cubin)
    classify_kernels(formats::Cubin(formats::expand(entry, buffer)), add);
  if (entry.traits.target.kind == ImageKind::ptx)
    classify_ptx_kernels(formats::expand(entry, buffer).view(), add);
  return bodies;
}

// Cubins go before PTX, whose size says little beside theirs.
const formats::FatbinEntry* largest_dropped(const formats::Fatbin& fatbin,
                                            const std::vector<bool>& needed) {
  const auto rank = [](const formats::FatbinEntry& entry) {
    return std::pair(entry.traits.target.kind == ImageKind::cubin, entry.expanded_size);
  };
  const formats::FatbinEntry* largest = nullptr;
  for (size_t i = 0; i < needed.size(); ++i)
    if (!needed[i] && (largest == nullptr || rank(fatbin.entries[i]) >= rank(*largest)))
      largest = &fatbin.entries[i];
  return largest;
}

}  // namespace

std::set<HiddenStub> find_hidden_stubs(const formats::Fatbin& fatbin,
                                       const std::vector<bool>& needed, const fleet::Fleet& fleet) {
  const formats::FatbinEntry* dropped = largest_dropped(fatbin, needed);
  if (!dropped) return {};
  const FoundModule module = module_of(fatbin);
  std::optional<Bodies> others;
  std::set<int> seen;
  std::set<HiddenStub> stubs;
  for (const fleet::Pool& pool : fleet.pools) {
    const FoundImage* picked = drivers_pick(module, {pool.sm});
    if (picked == nullptr || !seen.insert(pool.sm).second) continue;
    for (const auto& [symbol, body] : bodies_in(fatbin.entries[picked - module.images.data()])) {
      if (body != Body::empty && body != Body::prints) continue;
      if (!others) others = bodies_in(*dropped);
      const auto other = others->find(symbol);
      if (other != others->end() && does_more(other->second, body)) stubs.insert({pool.sm, symbol});
    }
  }
  return stubs;
}

}  // namespace cubinet::audit
