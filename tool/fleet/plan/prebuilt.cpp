#include "fleet/plan/prebuilt.h"

#include <elf.h>

#include <algorithm>

#include "core/bundle.h"
#include "fleet/codes.h"
#include "formats/ar.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "formats/ptx.h"
#include "formats/tile_ir.h"
#include "util/hash.h"
#include "util/text.h"
#include "util/text_file.h"

namespace cubinet::fleet {
namespace {

constexpr const char* extraction_help =
    "`cubinet extract FILE -o FOLDER` writes its images, which a bundle can take";
constexpr const char* device_link_help =
    "build it without `-rdc` and `-dlto`, or link it first with `nvcc -dlink -cubin`";

struct Refusal {
  std::string predicate;  // "is an object file"
  std::string help;
};

std::optional<Refusal> other_format(formats::Bytes bytes) {
  if (formats::is_elf(bytes) && bytes.size() >= sizeof(Elf64_Ehdr))
    return Refusal{
        bytes.u16(16) == ET_REL ? "is an object file" : "is a program or a shared library",
        extraction_help};
  if (formats::is_ar(bytes) || formats::is_thin_ar(bytes))
    return Refusal{"is a static library", extraction_help};
  if (bytes.holds(bundle_format::magic))
    return Refusal{"is a bundle", "join bundles with `cubinet merge`"};
  if (formats::is_tile_ir(bytes))
    return Refusal{"is Tile IR, which the runtime cannot launch",
                   "compile tile kernels as an ordinary object"};
  if (bytes.holds("BC\xc0\xde") || bytes.holds("\xed\x43\x4e\x7f"))
    return Refusal{"is LLVM bitcode or LTO-IR, which no driver loads",
                   "compile it on to PTX or a cubin"};
  if (const std::string_view start = trim(bytes.view().substr(0, 64));
      start.starts_with("Fatbin ptx code:") || start.starts_with("Fatbin elf code:"))
    return Refusal{"is a listing from cuobjdump", "write the image itself with `-xptx` or `-xelf`"};
  if (bytes.holds("version https://git-lfs"))
    return Refusal{"is a Git LFS pointer", "fetch the file with `git lfs pull`"};
  return std::nullopt;
}

bool is_control(unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); }

// A tenth of random bytes are control characters. Compilers put up with a stray one.
bool looks_binary(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 4096);
  return std::ranges::count_if(start, is_control) > 1 + std::ssize(start) / 32;
}

// As editors save it, and as NVRTC gives it: with a NUL at the end.
std::string as_plain_ptx(std::string_view bytes) {
  std::string text = to_utf8(bytes);
  if (text.starts_with("\ufeff")) text.erase(0, 3);
  text.erase(text.find_last_not_of('\0') + 1);
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

void check_cubin(formats::Bytes bytes, ImageTraits& traits) {
  const formats::Cubin cubin(bytes);
  if (cubin.target().sm != traits.target.sm)
    throw formats::FormatError(
        fmt::format("its {} entry holds code for {}", traits.target, cubin.target()));
  if (cubin.relocatable())
    throw Refusal{"is relocatable code, and a bundle links nothing", device_link_help};
  if (cubin.traits().tile_cubin)
    throw Refusal{"has tile kernels, which the runtime cannot launch",
                  "compile tile kernels as an ordinary object"};
  // The build asks for these later, when a fault could no longer be told with its place.
  cubin.kernels();
  cubin.variables();
  traits.toolkit = cubin.toolkit();
}

void check_ptx(std::string_view text, std::string_view options, ImageTraits& traits) {
  const ImageTraits own = formats::read_ptx_traits(text);
  if (own.target.sm != traits.target.sm)
    throw formats::FormatError(
        fmt::format("its {} entry holds code for {}", traits.target, own.target));
  if (contains(options, "--compile-only"))
    throw Refusal{"is relocatable code, and a bundle links nothing", device_link_help};
  formats::read_ptx_functions(text);  // notices a cut
  traits.ptx = own.ptx;
  traits.toolkit = own.toolkit;
}

PrebuiltImage read_image(const formats::FatbinEntry& entry) {
  ImageTraits traits = entry.traits;
  if (traits.concatenated)
    throw Refusal{"was built with `--concat`, which joins the images that a bundle keeps apart",
                  "build it without that option; compact storage saves as much"};
  if (!entry.known_kind)
    throw formats::UnknownFormat(fmt::format("it has an entry of kind {}", entry.kind_number));
  if (traits.target.kind == ImageKind::lto)
    throw Refusal{"has LTO-IR, which no driver loads", device_link_help};
  if (traits.target.kind == ImageKind::tile)
    throw Refusal{"has Tile IR, which the runtime cannot launch",
                  "compile tile kernels as an ordinary object"};

  const std::string code = expand(entry);
  if (traits.target.kind == ImageKind::cubin)
    check_cubin(code, traits);
  else
    check_ptx(code, entry.options, traits);
  return {traits, formats::fatbin_of(entry)};
}

Prebuilt read_images(formats::Bytes bytes) {
  const std::vector<formats::Fatbin> fatbins = formats::read_fatbins(bytes);
  if (fatbins.size() > 1)
    throw Refusal{fmt::format("is {} fatbins end to end", fatbins.size()),
                  "give each in a file of its own"};
  Prebuilt prebuilt;
  for (const formats::FatbinEntry& entry : fatbins[0].entries) {
    PrebuiltImage image = read_image(entry);
    if (prebuilt.find(image.traits.target))
      throw Refusal{fmt::format("has two images for {}", image.traits.target),
                    "give each in a file of its own; `cuobjdump -xelf all` takes them apart"};
    prebuilt.images.push_back(std::move(image));
  }
  if (prebuilt.images.empty())
    throw Refusal{"is a fatbin with no images", "build it for at least one target"};
  std::ranges::sort(prebuilt.images, {}, [](auto& image) { return image.traits.target; });
  prebuilt.digest = digest_of(bytes.view()).hex();
  return prebuilt;
}

std::optional<Prebuilt> read_if_prebuilt(formats::Bytes bytes, const std::string& extension) {
  if (formats::is_fatbin(bytes)) return read_images(bytes);
  if (formats::is_cubin(bytes)) {
    const std::string fatbin = formats::wrap_cubin(bytes);
    return read_images(fatbin);
  }
  if (std::optional<Refusal> refusal = other_format(bytes)) throw std::move(*refusal);

  const std::string text = as_plain_ptx(bytes.view());
  if (std::string_view rest = text; formats::take_ptx_token(rest) == ".version") {
    const std::string fatbin = formats::wrap_ptx(text);
    return read_images(fatbin);
  }
  if (is_one_of(extension, {".cubin", ".fatbin", ".ptx"}))
    throw Refusal{bytes.empty() ? "is empty" : "is not a cubin, PTX or fatbin",
                  "make the file again; if it is a CUDA source, name it `.cu`"};
  if (!looks_binary(bytes.view())) return std::nullopt;
  if (!looks_binary(to_utf8(bytes.view())))
    throw Refusal{"is in UTF-16 or UTF-32, which nvcc cannot read", "save it in UTF-8"};
  throw Refusal{"is binary data, and not a cubin or fatbin",
                "give a CUDA source, a cubin, PTX or a fatbin; unpack it first if it is packed"};
}

}  // namespace

const PrebuiltImage* Prebuilt::find(const Target& target) const {
  const auto found =
      std::ranges::find(images, target, [](auto& image) { return image.traits.target; });
  return found == images.end() ? nullptr : &*found;
}

std::shared_ptr<const Prebuilt> read_prebuilt(const fs::path& directory, const std::string& source,
                                              const std::string& location) {
  const std::string bytes = read_file(directory / source);
  Refusal refusal;
  try {
    auto prebuilt = read_if_prebuilt(bytes, lowercase(fs::path(source).extension().native()));
    return prebuilt ? std::make_shared<const Prebuilt>(std::move(*prebuilt)) : nullptr;
  } catch (const Refusal& thrown) {
    refusal = thrown;
  } catch (const formats::UnknownFormat& error) {
    refusal = {fmt::format("is in a form that this release does not know: {}", error.what()),
               "upgrade cubinet, or build it with an older toolkit"};
  } catch (const formats::FormatError& error) {
    refusal = {fmt::format("is cut short or damaged: {}", error.what()),
               "make or copy the file again"};
  }
  throw Error({.code = code::unusable_source,
               .problem = fmt::format("`{}` {}", source, refusal.predicate),
               .location = location,
               .helps = {refusal.help}});
}

}  // namespace cubinet::fleet
