#include "project.h"

namespace cubinet::test {
namespace {

constexpr std::string_view printer = R"(#include <stdio.h>
#include "ops.cubinet.h"

int main(void) {
  cubinet_bundle* bundle;
  if (cubinet_bundle_open_embedded(&ops_cubinet, &bundle) != CUBINET_OK) return 1;
  fwrite(ops_cubinet.head, 1, ops_cubinet.head_size, stdout);
  fwrite(ops_cubinet.payload, 1, ops_cubinet.payload_size, stdout);
  return 0;
}
)";

const std::vector<Image>& first_images(const Manifest& manifest) {
  return manifest.modules.at(0).variants.at(0).images;
}

}  // namespace

void Project::SetUp() {
  install();
  write(source("k.cu"), "__global__ void first() {}\n");
}

void Project::install(const Arguments& options) const {
  Arguments command = {cmake, "--install", built_path(""), "--prefix", path("prefix")};
  command.insert(command.end(), options.begin(), options.end());
  must_run(command);
  fs::remove_all(prefix());
  fs::rename(path("prefix"), prefix());
}

void Project::write_project(const std::string& languages, const std::string& body) const {
  write(source("CMakeLists.txt"), "cmake_minimum_required(VERSION 3.25)\nproject(user " +
                                      languages + ")\nfind_package(cubinet REQUIRED)\n" + body +
                                      "\n");
}

void Project::write_app_project(const std::string& languages, const std::string& body,
                                const std::string& main) const {
  write_file_if_changed(source(main), printer);
  write_project(languages, body + "\nadd_executable(app " + main +
                               ")\ntarget_link_libraries(app PRIVATE ops)");
}

Outcome Project::configure(Arguments options, const Environment& environment) const {
  options.insert(options.begin(), {cmake, "-S", source(""), "-B", built(""), "-G", generator,
                                   "-DCMAKE_PREFIX_PATH=" + prefix().string()});
  return run(options, environment);
}

Outcome Project::build() const { return run({cmake, "--build", built("")}); }

Manifest Project::build_and_run() const {
  must_run({cmake, "--build", built("")});
  const std::string bytes = must_run({built("app")});
  const BundleView bundle(bytes);
  for (const Image* image : bundle.images()) bundle.stored(*image);
  return bundle.manifest();
}

Arguments targets_of(const Manifest& manifest) {
  Arguments targets;
  for (const Image& image : first_images(manifest))
    targets.push_back(to_string(image.traits.target));
  return targets;
}

Arguments kernels_of(const Manifest& manifest, size_t image) {
  Arguments names;
  for (const Kernel& kernel : first_images(manifest).at(image).kernels)
    names.push_back(kernel.name);
  return names;
}

}  // namespace cubinet::test
