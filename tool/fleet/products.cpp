#include "fleet/products.h"

#include <algorithm>
#include <set>
#include <span>

#include "core/gpu.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

constexpr char product_table[] =
#include "gpus.inc"
    ;

using Words = std::vector<std::string>;

Words words_of(std::string_view name) {
  const std::string lower = replace_all(lowercase(name), "\u00a0", " ");
  Words words;
  for (const std::string_view word : split(lower, " \t-_()/")) {
    if (is_one_of(word, {"mig", "shared"})) break;
    if (!is_one_of(word, {"nvidia", "geforce", "tesla"})) words.emplace_back(word);
  }
  return words;
}

// `sxm4`, `80gb`, `hbm3e`.
bool is_packaging(std::string word) {
  std::erase_if(word, is_digit);
  return is_one_of(word, {"sxm", "pcie", "nvl", "gb", "g", "hbm", "hbme", "mega", "gpu"});
}

// From the table's full name.
ProductLine line_of(std::string_view name, int sm) {
  const Generation* generation = find_generation(sm);
  if ((generation && generation->tegra) || name.ends_with("GB10")) return ProductLine::integrated;
  if (contains(name, "GeForce") || contains(name, "TITAN")) return ProductLine::geforce;
  const bool is_small_turing = name.starts_with("NVIDIA T") && !name.ends_with("T4G");
  const bool is_workstation = contains(name, "Quadro") || contains(name, "RTX") || is_small_turing;
  return is_workstation && !contains(name, "Server") ? ProductLine::workstation
                                                     : ProductLine::data_center;
}

struct Spelling {
  std::string_view name;
  std::string_view full_name;
  int sm;
  Words words;
  std::string key;  // the words run together, since people leave out spaces

  Product product() const {
    const ProductLine line = line_of(full_name, sm);
    const bool has_grace = contains(full_name, " GH") || contains(full_name, " GB");
    return {std::string(name), sm, line,
            line == ProductLine::integrated || has_grace || full_name.ends_with("T4G")};
  }
};

// Of the names of a product that differ only in what does not count, keeps the shortest.
void add_spellings(std::vector<Spelling>& all, std::string_view row) {
  const std::vector<std::string_view> fields = split(row, "\t;");
  const auto capability = fields.size() < 3 ? std::nullopt : parse_version(fields.end()[-2]);
  if (row.starts_with('#') || !capability) return;
  for (const std::string_view name : std::span(fields).first(fields.size() - 2)) {
    Spelling spelling{name, fields[0], capability->major * 10 + capability->minor, words_of(name)};
    spelling.key = join(spelling.words, "");
    if (all.empty() || all.back().key != spelling.key)
      all.push_back(std::move(spelling));
    else if (name.size() < all.back().name.size())
      all.back().name = name;
  }
}

const std::vector<Spelling>& spellings() {
  static const std::vector<Spelling> all = [] {
    std::vector<Spelling> found;
    for (const std::string_view row : lines(product_table)) add_spellings(found, row);
    return found;
  }();
  return all;
}

enum class Match { none, start, whole };

// The series may be left out: `4090`, `RTX 8000`.
Match match_model(std::span<const std::string> words, const std::string& key) {
  std::string start;
  for (const std::string& word : words) {
    start += word;
    if (start == key) return &word == &words.back() ? Match::whole : Match::start;
  }
  const bool has_series = words.size() > 1 && is_one_of(words[0], {"quadro", "rtx", "gtx", "gt"});
  return has_series ? match_model(words.subspan(1), key) : Match::none;
}

std::vector<Product> products_for(const std::string& key) {
  const auto exact = std::ranges::find(spellings(), key, &Spelling::key);
  if (exact != spellings().end()) return {exact->product()};

  std::vector<Product> products;
  for (const Match wanted : {Match::whole, Match::start}) {
    for (const Spelling& spelling : spellings())
      if (match_model(spelling.words, key) == wanted &&
          std::ranges::count(products, spelling.sm, &Product::sm) == 0)
        products.push_back(spelling.product());
    if (products.empty()) break;
  }
  return products;
}

}  // namespace

std::vector<Product> products_meant_by(std::string_view typed) {
  for (Words words = words_of(typed); !words.empty(); words.pop_back()) {
    std::vector<Product> products = products_for(join(words, ""));
    if (!products.empty() || !is_packaging(words.back())) return products;
  }
  return {};
}

std::optional<Product> find_product(std::string_view typed) {
  const std::vector<Product> products = products_meant_by(typed);
  return products.size() == 1 ? std::optional(products[0]) : std::nullopt;
}

ProductLine line_of_capability(int sm) {
  std::set<ProductLine> found;
  for (const Spelling& spelling : spellings())
    if (spelling.sm == sm) found.insert(spelling.product().line);
  return found.size() == 1 ? *found.begin() : ProductLine::unknown;
}

std::vector<std::string> products_near(std::string_view typed) {
  Words words = words_of(typed);
  while (words.size() > 1 && is_packaging(words.back())) words.pop_back();
  Words near = suggestions(join(words, ""), transformed(spellings(), &Spelling::key));
  for (std::string& name : near) name = std::ranges::find(spellings(), name, &Spelling::key)->name;
  return near;
}

}  // namespace cubinet::fleet
