#include "fast/sharing.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "fast/builtins.h"
#include "stages/counters.h"
#include "support/text.h"

namespace cubinet {
namespace {

constexpr int first_sm_of_second_back_end = 100;

// Probed like a builtin, with every batch: ordinary C++.
constexpr std::string_view language = "the language";
constexpr std::string_view language_probe =
    R"((float* f, double* d, long long* l, int* i, volatile short* s, int n) {
  __attribute__((shared)) float tile[64];
  float local[16];
  for (int k = 0; k < n; ++k) local[k % 16] = tile[k & 63] = f[k] / f[k + n] * 3 + (f[k] < 0 ? -f[k] : 1);
  for (int k = 0; k < 8; ++k) d[k] = d[k] / local[i[k]] + l[k] % l[n] + tile[i[k] / n];
  switch (*s) { case 1: *i = (unsigned)*i << n | (unsigned)*i >> (32 - n); break; case 2: *l = (__int128)*l * l[1] >> 64; break; default: *s = *f; }
  i[1] = i[2] < i[3] ? (i[2] < i[4] ? i[2] : i[4]) : i[3] + i[5] > 0 ? i[3] + i[5] : 0;
})";

std::string probe_for(std::string_view prototype, size_t index) {
  const std::string kernel =
      fmt::format("extern \"C\" __attribute__((global)) void probe_{}", index);
  if (prototype == language) return kernel + std::string(language_probe) + '\n';

  const size_t open = prototype.find(" ( ");
  const size_t name = prototype.rfind(' ', open - 1) + 1;
  const std::string_view result = trim(prototype.substr(0, name));
  std::string parameters = fmt::format("{}* out", result);
  std::vector<std::string> arguments;
  for (const std::string_view type : split(prototype.substr(open + 2), ",)")) {
    if (trim(type).empty() || trim(type) == "void" || trim(type) == "...") continue;
    arguments.push_back(fmt::format("a{}", arguments.size()));
    parameters += fmt::format(", {} {}", type, arguments.back());
  }
  return fmt::format(
      "extern \"C\" __attribute__((device)) __attribute__((device_builtin)) {};\n{}({}) {{ "
      "{}{}({}); }}\n",
      prototype, kernel, parameters,
      result == "void" ? "" : "*out = ", prototype.substr(name, open - name),
      join(arguments, ", "));
}

class Prober {
 public:
  Prober(const Stage& lender, const Stage& borrower, Workbench& workbench)
      : lender_(lender), borrower_(borrower), workbench_(workbench) {}

  std::optional<bool> recall(std::string_view builtin) const {
    const auto answer = workbench_.store().get(key_of(builtin));
    return answer ? std::optional(*answer == "neutral") : std::nullopt;
  }

  // All at once, which is the usual answer; otherwise by halves, until one is to blame.
  bool probe(std::span<const std::string_view> builtins) const {
    std::string source;
    for (size_t i = 0; i < builtins.size(); ++i) source += probe_for(builtins[i], i);
    workbench_.store().count(std::string(counter::fast_mode) + "builtin probes");
    std::optional<std::string> lent = compile(source, lender_);
    const bool neutral =
        lent &&
        retarget_ptx(*lent, *parse_target(lender_.target), *parse_target(borrower_.target)) &&
        lent == compile(source, borrower_);
    if (!neutral && builtins.size() > 1) {
      const size_t half = builtins.size() / 2;
      if (probe(builtins.first(half))) probe(builtins.subspan(half));
      return false;
    }
    for (const std::string_view builtin : builtins)
      workbench_.store().put(key_of(builtin), neutral ? "neutral" : "sensitive");
    return neutral;
  }

 private:
  Digest key_of(std::string_view builtin) const {
    Hasher key = workbench_.start_key(Tool::cicc);
    return key.add("probe 1")
        .add(options())
        .add(lender_.target)
        .add(borrower_.target)
        .add(builtin)
        .finish();
  }

  // Line numbers would only name the probe's file.
  Arguments options() const {
    Arguments options = target_free_options(lender_);
    std::erase(options, "-generate-line-info");
    return options;
  }

  std::optional<std::string> compile(const std::string& source, const Stage& like) const {
    const std::string stem = fmt::format("probe.{}.{}", borrower_.target, like.target);
    const auto path = [&](std::string_view extension) {
      return fmt::format("{}{}.{}", scratch_placeholder, stem, extension);
    };
    workbench_.write(stem + ".ii", source);
    Stage stage{Tool::cicc, like.target, options(), {}, {stem + ".ptx"}};
    stage.arguments.insert(stage.arguments.begin(), like.arguments[0]);
    stage.arguments.insert(
        stage.arguments.end(),
        {"-arch", like.target, "--orig_src_file_name", "probe.cu", "--orig_src_path_name",
         "probe.cu", "--include_file_name", "probe.c", "--module_id_file_name",
         like.value_of("--module_id_file_name"), "--gen_c_file_name", path("c"), "--stub_file_name",
         path("stub.c"), "--gen_device_file_name", path("gpu"), path("ii"), "-o", path("ptx")});

    // The lender's half is the same for each of its borrowers.
    const Digest key = workbench_.start_key(Tool::cicc)
                           .add("probe ptx 1")
                           .add(options())
                           .add(like.target)
                           .add(source)
                           .finish();
    if (auto recalled = workbench_.recall(key)) return recalled->outputs[0];
    try {
      const StageResult result = workbench_.execute(stage);
      workbench_.remember(key, result);
      return result.ok() ? result.outputs[0] : std::nullopt;
    } catch (const NotUnderstood&) {
      return std::nullopt;  // cicc can crash on a builtin that wants constants
    }
  }

  const Stage& lender_;
  const Stage& borrower_;
  Workbench& workbench_;
};

}  // namespace

Arguments target_free_options(const Stage& cicc) {
  Arguments options;
  for (size_t i = 1; i < cicc.arguments.size(); ++i) {
    const std::string& argument = cicc.arguments[i];
    if (argument == "-arch" || argument == "-o" || argument.ends_with("_file_name") ||
        argument.starts_with("--orig_src_"))
      ++i;
    else if (!argument.starts_with(scratch_placeholder))
      options.push_back(argument);
  }
  return options;
}

bool may_share(const Target& lender, const Target& borrower) {
  return lender.suffix == Suffix::none &&
         (lender.sm >= first_sm_of_second_back_end) == (borrower.sm >= first_sm_of_second_back_end);
}

bool are_neutral(std::string_view builtins, bool may_probe, const Stage& lender,
                 const Stage& borrower, Workbench& workbench) {
  const Prober prober(lender, borrower, workbench);
  std::vector<std::string_view> wanted = split(builtins, "\n");
  wanted.push_back(language);
  std::vector<std::string_view> unknown;
  for (const std::string_view builtin : wanted) {
    const std::optional<bool> neutral = builtin == unknown_builtin ? false : prober.recall(builtin);
    if (neutral == false) return false;
    if (!neutral) unknown.push_back(builtin);
  }
  return unknown.empty() || (may_probe && prober.probe(unknown));
}

bool retarget_ptx(std::string& ptx, const Target& from, const Target& to) {
  const auto line_for = [](const Target& target) {
    return "\n.target " + to_string(target.as(ImageKind::cubin)) + '\n';
  };
  const size_t at = ptx.find(line_for(from));
  if (at != std::string::npos) ptx.replace(at, line_for(from).size(), line_for(to));
  return at != std::string::npos;
}

}  // namespace cubinet
