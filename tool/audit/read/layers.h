// Decides which files of a saved container image are in the container.
//
// An image is an archive of layers, each an archive itself, and a later layer can
// replace or delete a file. Judging the old copy would report on code that never runs.
// `docker save`, OCI layouts and skopeo's folders are read.
#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "audit/read/inventory.h"
#include "audit/read/setup_files.h"
#include "util/json.h"

namespace cubinet::audit {

// What reading one member of a possible image showed.
struct MemberSummary {
  std::unordered_set<std::string> names;               // if it was an archive
  std::multimap<std::string, std::string> hard_links;  // from a name to its other names
  std::string json;                                    // if it was a JSON text
  bool lacks_end_mark = false;                         // if it was a tar archive
  std::string sha256;                                  // only then
};

// Whether a member with this name may be a layer, a manifest or a configuration.
bool may_be_part_of_image(std::string_view name);

// Some tools write layers like this, and they run. Only its digest tells one from a cut archive.
inline constexpr std::string_view no_end_mark = "the tar archive stops without its end mark";

// What a walk has found so far.
struct Found {
  std::vector<FoundFile> files;
  std::vector<SetupFile> setup;
};

class ContainerImage {
 public:
  // `trail` leads to the archive, or is the folder. `prefix` starts each path within a folder.
  ContainerImage(const Found& so_far, std::vector<std::string> trail, std::string prefix = {})
      : first_file_(so_far.files.size()),
        first_setup_file_(so_far.setup.size()),
        trail_(std::move(trail)),
        prefix_(std::move(prefix)) {}

  // Takes every member of an archive or folder that is not empty, and keeps those that an image
  // would have.
  void add(const std::string& member, MemberSummary summary);
  // If this is an image: among what has been found since, drops the files that later layers hide,
  // and puts the others in one root. Images that are saved together may share a file. It is the
  // first one's, unless each is to have a copy.
  void apply_layers(Found& found, bool copies_shared_files);

 private:
  struct Stack {
    std::vector<std::string> layers;  // lowest first
    std::string config;
  };

  void read_manifests();
  void add_stack(const Json& manifest, const char* layers_key, const char* config_key);
  std::string member_named_by(const Json& reference) const;
  bool is_whole(const std::string& layer) const;
  bool hides(const Stack& stack, const std::string& layer, const std::string& name) const;
  std::string root_of(const Stack& stack) const;
  // One for each image that has the file.
  std::vector<Location> locations_of(const std::vector<std::string>& trail,
                                     const Location& found) const;
  template <typename File>
  void place(std::vector<File>& files, size_t first, bool copies_shared_files) const;
  void notice_missing_layers(const Stack& stack, Found& found) const;
  size_t level() const { return prefix_.empty() ? trail_.size() : 0; }

  size_t first_file_;
  size_t first_setup_file_;
  std::vector<std::string> trail_;
  std::string prefix_;
  std::map<std::string, MemberSummary> members_;
  std::unordered_set<std::string> present_;  // every member near the top
  std::vector<Stack> stacks_;
};

}  // namespace cubinet::audit
