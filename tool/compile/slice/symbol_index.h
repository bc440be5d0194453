// For each symbol, a list of declarations, in two allocations.
#pragma once

#include <vector>

#include "compile/slice/words.h"

namespace cubinet::compile {

class SymbolIndex {
 public:
  explicit SymbolIndex(size_t symbols) : first_(symbols) {}

  void add(Symbol symbol, uint32_t declaration) {
    if (first_[symbol] != 0 && links_[first_[symbol]].declaration == declaration) return;
    links_.push_back({declaration, first_[symbol]});
    first_[symbol] = static_cast<uint32_t>(links_.size() - 1);
  }

  bool has(Symbol symbol) const { return first_[symbol] != 0; }

  // Last first. `visit` may add to other symbols' lists.
  template <typename Visit>
  void for_each(Symbol symbol, Visit visit) const {
    for (uint32_t link = first_[symbol]; link != 0; link = links_[link].next)
      visit(uint32_t{links_[link].declaration});
  }

 private:
  struct Link {
    uint32_t declaration = 0;
    uint32_t next = 0;
  };

  std::vector<uint32_t> first_;
  std::vector<Link> links_{Link()};
};

}  // namespace cubinet::compile
