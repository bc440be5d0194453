// The files that say how other files are installed: package records, links, and the settings of the
// dynamic linker and of a container image. Unlike code, they are known by their names.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/read/surroundings.h"
#include "formats/bytes.h"

namespace cubinet::audit {

struct SetupFile {
  enum class Kind {
    link,      // symbolic or hard; its text is the target
    excluded,  // a CUDA library or a folder that is not read, but is there
    wheel_metadata,
    wheel_record,
    wheel_installer,
    wheel_direct_url,
    conda_record,
    conda_index,
    dpkg_status,
    dpkg_list,
    deb_control,
    linker_folders,
    dynamic_linker,
    driver_library,  // its text is the note that lists the hosts it serves
    image_config,
  };

  std::vector<std::string> trail;  // as a FoundFile's
  Location location;
  Kind kind = Kind::link;
  std::string text;  // only as much as is needed
};

std::optional<SetupFile::Kind> kind_of_setup_file(const std::vector<std::string>& trail);
// One that is damaged has less text or none, which leaves its files in no package.
std::string text_of_setup_file(SetupFile::Kind kind, formats::Bytes contents);

// The links of every root.
class Links {
 public:
  explicit Links(const std::vector<SetupFile>& files);

  // Without links, dots, or a leading slash.
  std::string resolve(const std::string& root, std::string_view path) const;

 private:
  std::map<std::string_view, std::map<std::string_view, std::string_view, std::less<>>> by_root_;
};

// `a/b/` for `a/b/c`, and nothing for `c`.
inline std::string_view folder_of(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}
inline std::string_view last_part_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace cubinet::audit
