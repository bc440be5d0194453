#include "audit/prune/assembler.h"

#include <algorithm>

#include "audit/judge/unused.h"
#include "audit/prune/request.h"
#include "bundle/build/ptxas.h"
#include "fleet/plan/toolkit_advice.h"
#include "formats/ptx.h"
#include "toolkit/installed.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr const char* exclusion_help = "`--exclude GLOB` leaves the file as it is";

std::vector<toolkit::Toolkit> find_toolkits(const std::vector<std::string>& nvccs) {
  std::vector<toolkit::Toolkit> toolkits =
      transformed(nvccs, [](const fs::path& nvcc) { return toolkit::find_toolkit(nvcc); });
  if (nvccs.empty()) toolkits = toolkit::working_toolkits();
  // A cubin of a later major version needs a later driver.
  std::ranges::stable_sort(toolkits, {}, [](auto& toolkit) { return toolkit.version.major; });
  return toolkits;
}

// As the driver would compile it: for the very GPU, with no features that the PTX lacks.
Target cubin_for(const Target& ptx, int sm) { return {ImageKind::cubin, sm, ptx.suffix}; }

bool all_load(const std::vector<fleet::Pool>& pools, const Target& cubin, Version toolkit) {
  return std::ranges::all_of(pools, [&](const fleet::Pool& pool) {
    return pool.sm != cubin.sm || judge({cubin, toolkit}, pool.device()).fit == Fit::yes;
  });
}

std::string advice_for(const ImageTraits& ptx, const Target& cubin,
                       const std::vector<fleet::Pool>& pools) {
  std::vector<Version> serving;
  for (const CudaRelease& release : known_releases())
    if (release.parts != CudaRelease::driver_only && release.ptx >= ptx.ptx &&
        fleet::lifetime_of(cubin).includes(release.cuda) && all_load(pools, cubin, release.cuda) &&
        (serving.empty() || serving[0].major == release.cuda.major))
      serving.push_back(release.cuda);
  const Version least = least_cuda(ptx, cubin.sm);
  if (serving.empty() && all_load(pools, cubin, least) && least > newest_known_cuda())
    serving.push_back(least);
  if (serving.empty())
    return fmt::format("no toolkit can, unless the pool gets {} or later",
                       describe_driver_for(least_cuda({cubin, least})));
  const std::string range =
      to_string(serving[0]) + (serving.size() > 1 ? " to " + to_string(serving.back()) : "");
  return fmt::format(
      "install CUDA {}, for example as conda-forge's `cuda-nvcc-tools={}`, and name it with "
      "`--nvcc`",
      range, serving.back());
}

// They come from the file, so none may name a path outside ptxas's own empty folder.
Arguments ptxas_options(const formats::FatbinEntry& ptx, const FoundFile& file) {
  if (contains(ptx.options, "/"))
    throw_error(
        code::cannot_assemble,
        fmt::format("PTX in `{}` asks for options that name a file: {}", file.path(), ptx.options),
        exclusion_help);
  return transformed(split(ptx.options, " "), [](auto word) { return std::string(word); });
}

[[noreturn]] void refuse(const compile::ActionResult& result, std::string_view program,
                         const Target& target, const FoundFile& file) {
  throw as_finding(
      {.code = code::cannot_assemble,
       .problem =
           fmt::format("{} failed on PTX of `{}`, for {}", program, file.base_name(), target),
       .location = file.path(),
       .helps = {result.was_killed()
                     ? "if memory ran out, lower CUBINET_JOBS; what is done stays in the cache"
                     : "try another toolkit with `--nvcc`",
                 exclusion_help},
       .output = result.out + result.err});
}

}  // namespace

Assembler::Assembler(const std::vector<std::string>& nvccs, std::vector<fleet::Pool> pools)
    : pools_(std::move(pools)), toolkits_(find_toolkits(nvccs)) {}

const toolkit::Toolkit& Assembler::toolkit_for(const ImageTraits& ptx, int sm,
                                               const FoundFile& file) {
  const Target cubin = cubin_for(ptx.target, sm);
  std::vector<std::string> notes;
  for (const toolkit::Toolkit& toolkit : toolkits_) {
    std::string fault;
    if (toolkit.ptx < ptx.ptx)
      fault = fmt::format("reads PTX only up to {}", toolkit.ptx);
    else if (!toolkit.supports(cubin))
      fault = fmt::format("does not have {}", cubin);
    else if (!all_load(pools_, cubin, toolkit.version))
      fault = "makes cubins that need " + describe_driver_for(least_cuda({cubin, toolkit.version}));
    else
      return toolkit;
    notes.push_back(fmt::format("CUDA {} in `{}` {}", toolkit.version, toolkit.bin, fault));
  }
  if (toolkits_.empty()) notes.emplace_back("no CUDA toolkit was found");
  const auto driver_of = [&](const fleet::Pool& pool) {
    return std::tuple(pool.sm != sm, !pool.driver.stated(), pool.device().driver.cuda);
  };
  throw as_finding(
      {.code = code::cannot_assemble,
       .problem = fmt::format("no toolkit here can assemble the PTX {} of `{}` for {}", ptx.ptx,
                              file.base_name(),
                              describe(*std::ranges::min_element(pools_, {}, driver_of))),
       .location = file.path(),
       .notes = notes,
       .helps = {advice_for(ptx, cubin, pools_), exclusion_help}});
}

void Assembler::plan(const FoundFile& file, const fleet::Fleet& fleet,
                     std::vector<Diagnostic>& diagnostics) {
  for (const FoundModule& module : file.modules) {
    if (!can_assemble(module, file)) continue;
    for (const auto& [index, sm] : ptx_to_assemble(module, fleet)) {
      const FoundImage& ptx = module.images[index];
      const Version version = toolkit_for(ptx.traits, sm, file).version;
      ++modules_;
      bytes_ += ptx.expanded_size;
      if (!planned_.insert(fmt::format("sm_{} with CUDA {}", sm, version)).second) continue;

      // The driver tries no second image, so keeping the PTX would not help an older one.
      const Version needed = cuda_for_cubins_of(version);
      for (const fleet::Pool& pool : fleet.pools)
        if (pool.sm == sm && !pool.driver.stated() && needed > least_cuda(ptx.traits, sm))
          diagnostics.push_back(as_warning(
              {.code = code::cannot_assemble,
               .problem = fmt::format("with cubins of CUDA {}, {} needs {}", version,
                                      describe(pool), describe_driver_for(needed)),
               .helps = {"state the pool's driver, and a toolkit is chosen to suit it"}}));
    }
  }
}

void Assembler::announce(bool is_dry_run) const {
  if (modules_ != 0)
    print_error(fmt::format("{} {} of PTX into {}: {}\n",
                            is_dry_run ? "Would assemble" : "Assembling", format_bytes(bytes_),
                            count_of(modules_, "cubin"),
                            list_in_words({planned_.begin(), planned_.end()})));
}

std::string Assembler::assemble(const formats::FatbinEntry& ptx, int sm, const FoundFile& file) {
  std::string text = formats::expand(ptx);
  // The header may lack the suffix.
  const ImageTraits traits = formats::read_ptx_traits(text);
  const toolkit::Toolkit& toolkit = toolkit_for(traits, sm, file);
  const Target target = cubin_for(traits.target, sm);
  const compile::ActionResult result = bundle::Ptxas{toolkit, executor_, file.base_name()}.assemble(
      std::move(text), target, ptxas_options(ptx, file));
  if (!result.ok() || !result.outputs.at(0)) refuse(result, "ptxas", target, file);
  std::string fatbin = wrap(toolkit, result.outputs[0], target, ptx, file);
  count_done(ptx);
  return fatbin;
}

// An entry's header repeats facts of its cubin that only the toolkit is sure to know. Every driver
// reads LZ4.
std::string Assembler::wrap(const toolkit::Toolkit& toolkit, compile::File cubin,
                            const Target& target, const formats::FatbinEntry& ptx,
                            const FoundFile& file) {
  const std::string program = toolkit.bin / "fatbinary";
  Arguments command{
      program, "-64", "--create=out.fatbin", "--compress-all",
      fmt::format("--image3=kind=elf,sm={},file=in.cubin", architecture_name(target))};
  append(command, toolkit.compression_flags(Compression::lz4));
  if (ptx.debug) command.emplace_back("--debug");
  const compile::ActionResult result =
      executor_.run({.program = compile::identify_program("fatbinary", {program}, store_),
                     .source = file.base_name(),
                     .target = to_string(target),
                     .command = {command},
                     .inputs = {{"in.cubin", std::move(cubin)}},
                     .outputs = {"out.fatbin"},
                     .keep = compile::Action::Keep::nothing});
  if (!result.ok() || !result.outputs.at(0)) refuse(result, "fatbinary", target, file);
  return result.outputs[0]->bytes;
}

// A log gets a line now and then, since this can take most of an hour.
void Assembler::count_done(const formats::FatbinEntry& ptx) {
  const std::scoped_lock lock(mutex_);
  const std::string line =
      fmt::format("Assembled {} of {} ({} of {})", ++modules_done_, modules_,
                  format_bytes(bytes_done_ += ptx.expanded_size), format_bytes(bytes_));
  if (is_terminal(Stream::error)) {
    progress_.show(line);
  } else if (modules_done_ == modules_ || Clock::now() > last_line_ + std::chrono::seconds(15)) {
    print_error(line + '\n');
    last_line_ = Clock::now();
  }
}

}  // namespace cubinet::audit
