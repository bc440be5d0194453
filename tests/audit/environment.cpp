#include "environment.h"

#include "util/append.h"
#include "util/text.h"

namespace cubinet::test {

void Environments::link(const fs::path& library, const Arguments& modules,
                        const Arguments& flags) const {
  make_folders(path(library).parent_path());
  Arguments command{"cc", "-shared", "-fPIC", "-Wl,--no-as-needed", "-o", library};
  for (const std::string& module : modules) command.push_back(sample(module + ".o"));
  append(command, flags);
  must_run(command);
}

void Environments::provide(const fs::path& library, const Arguments& functions,
                           const Arguments& flags) const {
  std::string source = "int placeholder;\n";
  for (const std::string& name : functions) source += fmt::format("void {}(void) {{}}\n", name);
  Arguments all{write("provider.c", source), "-Wl,-soname," + library.filename().string()};
  append(all, flags);
  link(library, {}, all);
}

void Environments::call(const fs::path& library, const Arguments& functions,
                        const Arguments& flags) const {
  std::string source = "int placeholder;\n";
  for (const std::string& name : functions)
    source += fmt::format("void {0}(void);\nvoid call_{0}(void) {{ {0}(); }}\n", name);
  Arguments all{write("caller.c", source)};
  append(all, flags);
  link(library, {}, all);
}

void Environments::install(const std::string& name, const std::string& version,
                           const Arguments& files, const fs::path& site,
                           const std::string& url) const {
  const fs::path info = site / fmt::format("{}-{}.dist-info", replace_all(name, "-", "_"), version);
  write(info / "METADATA",
        fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", name, version));
  write(info / "INSTALLER", "pip\n");
  std::string record;
  for (const std::string& file : files)
    record += (contains(file, ",") ? '"' + file + '"' : file) + ",sha256=x,1\r\n";
  write(info / "RECORD", record);
  if (!url.empty()) write(info / "direct_url.json", fmt::format(R"({{"url": "{}"}})", url));
}

void Environments::install_library(const std::string& name, const Arguments& modules) const {
  link("env/" + name + "/_C.so", modules);
  install(name, "1.0", {name + "/_C.so"});
  install("numpy", "2.0", {});
}

std::string Environments::add_blob(const std::string& image, const std::string& type,
                                   const std::string& bytes) const {
  const std::string digest = must_run({"sha256sum", write("blob", bytes)}).substr(0, 64);
  write(image + "/blobs/sha256/" + digest, bytes);
  return fmt::format(
      R"({{"mediaType": "application/vnd.oci.image.{}", "digest": "sha256:{}", "size": {}}})", type,
      digest, bytes.size());
}

std::string Environments::image(const std::string& name, const Arguments& layers,
                                const Arguments& variables, const std::string& cpu) const {
  const auto quoted = [](const std::string& text) { return '"' + text + '"'; };
  Arguments descriptors;
  Arguments ids;
  for (const std::string& file : layers) {
    descriptors.push_back(add_blob(name, "layer.v1.tar+gzip", must_run({"gzip", "-nc", file})));
    ids.push_back(quoted("sha256:" + must_run({"sha256sum", file}).substr(0, 64)));
  }
  const std::string config =
      add_blob(name, "config.v1+json",
               fmt::format(R"({{"architecture": "{}", "os": "linux", "config": {{"Env": [{}]}},
          "history": [{{"comment": "{}"}}], "rootfs": {{"type": "layers", "diff_ids": [{}]}}}})",
                           cpu, join(transformed(variables, quoted), ","),
                           std::string(100'000, 'x'), join(ids, ",")));
  const std::string manifest =
      add_blob(name, "manifest.v1+json",
               fmt::format(R"({{"schemaVersion": 2, "config": {}, "layers": [{}]}})", config,
                           join(descriptors, ",")));
  write(name + "/oci-layout", R"({"imageLayoutVersion": "1.0.0"})");
  write(name + "/index.json",
        fmt::format(R"({{"schemaVersion": 2, "manifests": [{}]}})", manifest));
  return name;
}

std::string Environments::layer(const std::string& folder) const {
  must_run({"tar", "--sort=name", "-cf", folder + ".tar", "-C", folder, "."});
  return folder + ".tar";
}

Arguments Environments::errors(const Arguments& arguments) const {
  Arguments found;
  const JsonValue report = check_json(arguments);
  for (const JsonValue& diagnostic : report["diagnostics"].items())
    if (diagnostic["severity"].text() == "error") found.push_back(diagnostic["message"].text());
  return found;
}

}  // namespace cubinet::test
