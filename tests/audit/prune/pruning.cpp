#include "pruning.h"

#include "formats/elf.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::test {

Outcome Prune::prune(Arguments arguments, Environment environment) const {
  arguments.insert(arguments.begin(), "prune");
  return cubinet(std::move(arguments), std::move(environment));
}

JsonValue Prune::must_prune(Arguments arguments) const {
  arguments.emplace_back("--json");
  const Outcome outcome = prune(std::move(arguments));
  if (!outcome.ok()) throw std::runtime_error(outcome.err);
  return JsonValue::parse(outcome.out)["files"].items().at(0);
}

std::string Prune::fit(const std::string& input, const std::string& output, Arguments more) const {
  append(more, {input, "--gpu", "H100", "-o", output});
  return must_prune(more)["binaries"].items().at(0)["method"].text();
}

Arguments Prune::nvpruned(const Arguments& modules, const std::string& sm) const {
  return transformed(modules, [&](const std::string& module) {
    std::string output = module + ".nvpruned.o";
    must_run({oracle("nvprune"), "-gencode", fmt::format("arch=compute_{0},code=sm_{0}", sm),
              sample(module + ".o"), "-o", output});
    return output;
  });
}

Arguments Prune::objects(const Arguments& modules) {
  return transformed(modules, [](const std::string& module) { return sample(module + ".o"); });
}

std::string Prune::fatbin_in(const fs::path& object) const {
  const std::string bytes = read(object);
  const formats::Elf elf(bytes);
  const formats::ElfSection* section = elf.find_section(".nv_fatbin");
  return std::string((section ? section : elf.find_section("__nv_relfatbin"))->bytes.view());
}

std::string Prune::embed(const std::string& name, const std::string& module,
                         Arguments flags) const {
  write(name + ".fatbin", fatbin_in(module.ends_with(".o") ? module : sample(module + ".o")));
  flags.insert(flags.begin(),
               {"clang", "-O2", "-fPIC", "-DNAME=" + name, "-DFATBIN=\"" + name + ".fatbin\"", "-c",
                source_path("tests/audit/prune/data/module.c"), "-o", name + ".o"});
  must_run(flags);
  return name + ".o";
}

std::string Prune::build(const std::string& name, const Arguments& inputs,
                         const Arguments& flags) const {
  // The tables for unwinding lie behind the fatbins.
  write("start.cpp",
        "static int caught = [] { try { throw 1; } catch (int i) { return i; } }();\n"
        "int main() { return caught - 1; }\n");
  make_folders(path(name).parent_path());
  Arguments command{"cc", "-fPIC",     "-o",
                    name, "start.cpp", source_path("tests/audit/prune/data/registry.c")};
  if (name.ends_with(".so")) command.emplace_back("-shared");
  append(command, inputs);
  append(command, flags);
  command.emplace_back("-lstdc++");
  must_run(command);
  return name;
}

std::string Prune::registered(const std::string& binary) const {
  if (!binary.ends_with(".so")) return must_run({path(binary)});
  if (!is_file(path("load")))
    must_run({"cc", "-o", "load",
              write("load.c",
                    "#include <dlfcn.h>\n"
                    "int main(int n, char** v) { return !dlsym(dlopen(v[1], RTLD_NOW), "
                    "\"print_fatbin\"); }\n")});
  return must_run({path("load"), path(binary)});
}

Arguments Prune::images_in(const std::string& file) const {
  const std::string listing =
      must_run({newest_oracle("cuobjdump"), "-all", "-lelf", "-lptx", file});
  Arguments names;
  for (const std::string_view line : lines(listing))
    if (contains(line, ".sm_")) names.emplace_back(line.substr(line.rfind(".sm_") + 1));
  return names;
}

Arguments Prune::names_in(const fs::path& folder) const {
  return transformed(list_folder(path(folder)),
                     [](auto& each) { return each.filename().string(); });
}

void Prune::write_script(const fs::path& name, const std::string& body) const {
  fs::permissions(write(name, "#!/bin/sh\n" + body), fs::perms::owner_all);
}

}  // namespace cubinet::test
