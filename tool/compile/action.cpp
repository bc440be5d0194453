#include "compile/action.h"

#include <unistd.h>

#include "toolkit/stage_options.h"

namespace cubinet::compile {
namespace {

// NVIDIA's tools do not all notice a failed write, and a cut file must not be cached.
void check_disk_is_not_full(const fs::path& folder) {
  constexpr uint64_t margin = 1 << 20;
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  const uint64_t usable = geteuid() == 0 ? space.free : space.available;
  if (!error && space.capacity > 0 && usable < margin) throw_write_error(folder, ENOSPC);
}

}  // namespace

File make_file(std::string bytes) {
  const Digest digest = digest_of(bytes);
  return make_file(std::move(bytes), digest);
}

File make_file(std::string bytes, const Digest& digest) {
  return std::make_shared<const Contents>(Contents{std::move(bytes), digest});
}

Program identify_program(std::string name, std::vector<std::string> files, Store& store) {
  Program program{std::move(name), std::move(files), std::nullopt, file_time_now()};
  Hasher hasher;
  for (const std::string& file : program.files) {
    const std::optional<Digest> digest = file_digest(file, store);
    if (!digest) return program;
    hasher.add(*digest);
  }
  program.digest = hasher.finish();
  return program;
}

void Action::replace_input(const std::string& name, const File& file) {
  for (auto& [input, contents] : inputs)
    if (input == name) contents = file;
}

Key Action::key() const {
  Key key("action");
  key.add('`' + program.name + '`', program.digest.value());
  for (const std::string& argument :
       keyed_arguments.value_or(Arguments(command.arguments.begin() + 1, command.arguments.end())))
    key.add_flag({checkout.to_portable(argument)});
  for (const std::string& variable : variables) key.add_variable(variable);
  for (const auto& [label, value] : facts) key.add(label, checkout.to_portable(value));
  for (const auto& [name, file] : inputs)
    if (name != copied_input)
      key.add("the `" + fs::path(name).extension().native() + "` input", file->digest);
  return key.add("the number of outputs", std::to_string(outputs.size()));
}

ActionResult run_locally(const Action& action) {
  constexpr std::string_view placeholder = toolkit::scratch_placeholder;
  const TemporaryDirectory folder;
  for (const auto& [name, file] : action.inputs)
    write_file(folder / name, file->bytes, AtomicFile::Durability::quick);

  // Only the first, so that a prefix map can turn the folder into its placeholder.
  const auto locate = [&](std::string& text) {
    if (const size_t at = text.find(placeholder); at != std::string::npos)
      text.replace(at, placeholder.size(), folder / "");
  };
  Invocation command = action.command;
  for (std::string& argument : command.arguments) locate(argument);
  for (auto& [name, value] : command.environment) locate(value);
  if (command.directory.empty()) command.directory = folder.path();

  ActionResult result{run(command)};
  check_disk_is_not_full(folder.path());
  result.scratch = PortablePaths(folder.path(), placeholder.substr(0, placeholder.size() - 1));
  result.out = result.scratch.to_portable(result.out);
  result.err = result.scratch.to_portable(result.err);
  for (const std::string& name : action.outputs) {
    std::optional<std::string> bytes = try_read_file(folder / name);
    result.outputs.push_back(bytes ? make_file(std::move(*bytes)) : nullptr);
  }
  return result;
}

}  // namespace cubinet::compile
