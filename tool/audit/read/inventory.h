// What was found in the inputs: files, their modules, each module's images and kernels.
//
// Every kind of input is reduced to this one model, and every report and verdict is
// made from it alone. It owns all it holds, so the inputs need not stay open.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "audit/code/body.h"
#include "audit/read/surroundings.h"
#include "core/manifest.h"
#include "util/diagnostic.h"

namespace cubinet::audit {

struct FoundKernel {
  explicit FoundKernel(std::string_view kernel_symbol);

  std::string symbol;
  // Its name up to the first digit, which versions for different GPUs tend to share.
  std::string family;
  int named_sm = 0;  // the newest architecture that the symbol mentions, as in `arch::Sm90`
  bool is_template = false;
  bool exported = false;  // its host side is in a shared library's dynamic symbol table
  // An instantiation that only some target's compilation made: no host code can name it.
  bool unregistered = false;
  bool only_on_host = false;  // host code registers or launches it, and no image has it
};

// A kernel as one image has it.
struct KernelCopy {
  uint32_t kernel = 0;  // index into the module's kernels
  Body body = Body::unclear;
  uint32_t size = 0;  // of its machine code or text
};

struct FoundImage {
  bool known_kind = true;
  uint16_t kind_number = 0;  // as the fatbin entry gives it
  // In an outline, the toolkit is that of one image of the same sort in the same file.
  ImageTraits traits;
  bool stored_with_others = false;  // by `--concat`; its stored size is then its share of theirs
  bool yields = false;              // to an otherwise equal image of its fatbin
  uint64_t stored_size = 0;
  uint64_t expanded_size = 0;
  uint32_t variant = 0;  // in a bundle

  // The rest is filled in only if the question needed the image to be opened.
  bool opened = false;
  int source_sm = 0;                     // of the PTX that a cubin was assembled from
  std::vector<KernelCopy> kernels;       // sorted by `kernel`
  std::map<uint32_t, Kernel> resources;  // of a cubin's, by `kernel`, under Detail::resources

  bool is(ImageKind kind) const { return known_kind && traits.target.kind == kind; }
  bool needs_jit() const { return known_kind && cubinet::needs_jit(traits.target.kind); }
  Body body_of(uint32_t kernel) const;
  // `cubin`, `ptx`, `lto`, `tileir` or `unknown`.
  std::string_view kind_name() const;
};

struct FoundModule {
  std::string name;     // a bundle's name for it, or the source file that its fatbin records
  std::string section;  // empty outside an ELF file
  std::string member;   // the object, in a static archive
  uint64_t offset = 0;  // in the file or member
  // Left in a linked file by the device link: nothing can be launched from it.
  bool link_input = false;
  std::vector<FoundImage> images;
  std::vector<FoundKernel> kernels;  // those of the images opened
  // For a bundle: the manifest's module, with exactly the images above, in order.
  std::optional<Module> manifest;
  // For an object of `cubinet_target`: what its note says. The images are as planned, not as found.
  std::optional<Module> declared;

  uint64_t stored_size() const;
  // Whether host code hands it to the CUDA runtime at start, rather than keeping it as data.
  bool is_registered() const { return section == ".nv_fatbin" || section == ".nv_fatb"; }
  // Whether it is of a compact bundle. Its images' stored sizes are then those of their frames.
  bool is_compact() const;
  // Sorted and distinct: `sm_80`, `sm_90a`, `compute_90`.
  std::vector<std::string> target_names() const;
  // Whether images exist and none has a kernel.
  bool lacks_kernels() const;
};

enum class FileKind {
  program,
  object,
  static_archive,
  fatbin,
  cubin,
  ptx,
  tile_ir,
  bundle,
  other,
  image
};
std::string_view to_string(FileKind kind);

// Whether an input is damaged, unreadable, too large or a shard, rather than merely of an unknown
// kind.
bool is_fatal(Code code);

// Something that keeps a file from being judged in full.
struct Flaw {
  Code code;
  std::string clause;
  std::string help;  // for a limit, where the code alone does not say what would work

  bool is_fatal() const { return audit::is_fatal(code); }
};

struct FoundFile {
  std::vector<std::string> trail;  // a path, then a member for each archive around the file
  FileKind kind = FileKind::other;
  std::string machine;  // `x86-64`, for a host file
  uint64_t size = 0;
  std::vector<FoundModule> modules;
  std::vector<Flaw> flaws;
  bool named = false;  // by the user, rather than found in a folder or archive
  std::optional<Manifest> one_pool_manifest;  // of a bundle file for a single pool
  Location location;
  std::shared_ptr<const Package> package;  // null if it is in none
  HostNeeds host;                          // under Detail::verdicts

  // `dist/attn.whl!attn/libattn.so`
  std::string path() const;
  // `libattn.so`
  std::string base_name() const;
  uint64_t device_code_size() const;
  // If not, it is here because its host code uses CUDA, or because it is a container image.
  bool may_have_device_code() const { return !modules.empty() || !flaws.empty(); }
  bool may_have_kernels() const;
  // Whether it is of a package that is somebody else's release.
  bool is_third_party() const { return package && !package->is_own(); }
};

struct Inventory {
  std::vector<FoundFile> files;                 // only those that concern CUDA, or have a flaw
  std::map<std::string, ImageSettings> images;  // by their roots
  std::vector<std::string> inputs_without_code;
  // Named like libraries, but empty or links to nothing. The one flaw of each says which.
  std::vector<FoundFile> empty_libraries;

  bool has_fatal_flaw() const;
  bool may_have_device_code() const;
  // Whether some file is a third party's.
  bool is_environment() const;
};

// All the images of one target.
struct TargetTotal {
  std::string name;
  size_t images = 0;
  uint64_t stored_size = 0;
  uint64_t expanded_size = 0;
  Version least_cuda;  // of a driver that can use all of them; unknown if none loads them
};

// In order of sm, with cubins first.
std::vector<TargetTotal> totals_by_target(const std::vector<const FoundFile*>& files);
std::vector<const FoundFile*> all_files(const Inventory& inventory);

}  // namespace cubinet::audit
