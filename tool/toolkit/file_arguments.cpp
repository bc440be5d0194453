#include "toolkit/file_arguments.h"

#include <algorithm>

#include "toolkit/dryrun.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

// Options whose value is only text, whatever it looks like.
constexpr std::string_view text_options =
    " --orig_src_file_name --orig_src_path_name --stub_file_name --include_file_name"
    " --include_alt_file_name --ident --cmdline --cicc-cmdline --tileir-cmdline --frandom-seed"
    " -arch --host-arch --host-os --id-suffix --Ofast-compile -sanitize --sanitize --compress-mode"
    " -compress-mode --entry -e --diag_suppress --diag_warning --diag_error --diag_remark"
    " -dlcm --def-load-cache -dscm --def-store-cache ";

// Words in the names of options that read or write a file.
constexpr std::string_view file_words =
    " o l optf file path dir directory output list xref trace dump log pch preinclude controls"
    " library create ";

bool takes_a_file(std::string_view option) {
  return option != "--gen_module_id_file" &&
         std::ranges::any_of(split(option, "-_"),
                             [](std::string_view word) { return is_in(file_words, word); });
}

bool may_be_a_file(std::string_view value, const fs::path& directory) {
  if (whole_number(value) || is_one_of(value, {"true", "false"})) return false;
  std::error_code ignored;
  return contains(value, "/") || contains(value, "file=") || value.starts_with('@') ||
         fs::is_regular_file(directory / value, ignored);
}

}  // namespace

bool names_other_files(const Arguments& arguments, const fs::path& directory) {
  for (size_t i = 1; i < arguments.size(); ++i) {
    std::string_view option;
    std::string_view value = arguments[i];
    if (value.starts_with('-')) {
      option = value.substr(0, value.find('='));
      const bool value_is_next =
          option == value && i + 1 < arguments.size() &&
          (is_in(text_options, option) || !arguments[i + 1].starts_with('-'));
      value = value_is_next ? std::string_view(arguments[++i])
                            : value.substr(std::min(option.size() + 1, value.size()));
    }
    if (is_in(text_options, option) || contains(value, scratch_placeholder)) continue;
    if (takes_a_file(option) || contains(option, "/") || may_be_a_file(value, directory))
      return true;
  }
  return false;
}

}  // namespace cubinet::toolkit
