// Makes cubins, PTX and fatbins with NVIDIA's own tools, and bundles of them.
#pragma once

#include <cubinet/cubinet.h>

#include <memory>

#include "cli/launcher/compiling.h"
#include "formats/bundle/bundle_file.h"
#include "util/text.h"

namespace cubinet::test {

class Prebuilt : public Workspace {
 protected:
  // Of a kernel `k` with one pointer. ptxas takes a fiftieth of nvcc's time. The fatbinary of
  // CUDA 12.9 drops the first line, so that is a comment.
  static std::string ptx_for(const std::string& architecture, const std::string& version = "8.0",
                             const std::string& instructions = "") {
    return fmt::format(
        "//\n.version {}\n.target sm_{}\n.address_size 64\n.visible .entry k(.param .u64 p)\n{{\n"
        ".reg .b64 %a;\nld.param.u64 %a, [p];\nst.u32 [%a], 1;\n{}ret;\n}}\n",
        version, architecture, instructions);
  }
  static fs::path tool(const char* name, const char* toolkit = "13.0") {
    return nvcc(toolkit).parent_path() / name;
  }

  // Writes `k.sm_ARCHITECTURE.cubin`, and returns that name.
  std::string cubin(const std::string& architecture, const char* toolkit = "13.0",
                    const Arguments& options = {}) const {
    std::string name = "k.sm_" + architecture + ".cubin";
    write("input", ptx_for(architecture, number_at_start(architecture) >= 100 ? "8.8" : "8.0"));
    must_run(Arguments{tool("ptxas", toolkit), "-arch=sm_" + architecture, "input", "-o", name} +
             options);
    return name;
  }
  std::string fatbin(const Arguments& targets, const char* toolkit = "13.0",
                     const Arguments& options = {}) const {
    Arguments command{tool("fatbinary", toolkit), "-64", "--create=k.fatbin"};
    for (const std::string& target : targets) {
      const std::string sm = target.substr(target.find('_') + 1);
      const bool is_cubin = target.starts_with("sm_");
      const std::string file =
          is_cubin ? cubin(sm, toolkit) : write(target + ".ptx", ptx_for(sm)).filename().native();
      command.push_back(
          fmt::format("--image3=kind={},sm={},file={}", is_cubin ? "elf" : "ptx", sm, file));
    }
    must_run(command + options);
    return "k.fatbin";
  }
  std::string source(const std::string& declaration = "extern \"C\" __global__ void k(int* p)") {
    write("k.cu", keywords + declaration + " { *p = 1; }\n");
    return "k.cu";
  }
  // Clang needs the runtime's headers, so this one goes without `no_runtime`.
  std::string scannable_source() const {
    write("k.cu", "extern \"C\" __global__ void k(int* p) { *p = 1; }\n");
    return "k.cu";
  }

  // Each is a file's name, and perhaps more keys of its [[module]].
  void configure(const Arguments& variants, const char* flag = no_runtime) const {
    std::string text = fmt::format("[bundle]\nname = 'ops'\nflags = ['{}']\n", flag);
    for (const std::string& variant : variants) {
      const size_t end = std::min(variant.find('\n'), variant.size());
      text +=
          fmt::format("[[module]]\nsource = '{}'{}\n", variant.substr(0, end), variant.substr(end));
    }
    write("cubinet.toml", text);
  }
  static Arguments gpus(const Arguments& names) {
    Arguments options;
    for (const std::string& name : names) options.push_back("--gpu=" + name);
    return options;
  }
  Outcome build(const Arguments& pools, const Arguments& more = {"cubinet.toml"}) const {
    return cubinet(Arguments{"build", "-o", "ops.cubinet"} + gpus(pools) + more,
                   {{"CUDACXX", nvcc("13.0")}});
  }

  Manifest manifest() const { return formats::BundleFile(path("ops.cubinet")).manifest(); }
  Arguments targets() const {
    Arguments all;
    const Manifest whole = manifest();
    for (const Image* image : images_of(whole)) all.push_back(to_string(image->traits.target));
    return all;
  }
  // The kernel `k`, which keeps its bundle open.
  std::shared_ptr<cubinet_kernel> open_kernel() const {
    cubinet_bundle* bundle = nullptr;
    cubinet_kernel* kernel = nullptr;
    EXPECT_EQ(cubinet_bundle_open_file(path("ops.cubinet").c_str(), &bundle), CUBINET_OK);
    EXPECT_EQ(cubinet_bundle_find_kernel(bundle, nullptr, "k", &kernel), CUBINET_OK);
    return {std::shared_ptr<cubinet_bundle>(bundle, cubinet_bundle_close), kernel};
  }
  // The loader's choice, as `sm_80 of k.cu`; or `absent`, or `fails`.
  std::string choice_for(int sm, const char* driver = nullptr) const {
    const auto kernel = open_kernel();
    const cubinet_gpu gpu{.struct_size = sizeof gpu, .sm = sm, .driver = driver};
    const cubinet_choice* choice = nullptr;
    const cubinet_status status =
        cubinet_kernel_predict(kernel.get(), &gpu, &choice, nullptr, nullptr);
    if (choice) return fmt::format("{} of {}", choice->target, choice->source);
    return status == CUBINET_ERROR_DECLARED_GAP ? "absent" : "fails";
  }
};

}  // namespace cubinet::test
