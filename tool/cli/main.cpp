#include "cli/commands.h"

int main(int argc, char** argv) {
  namespace cli = cubinet::cli;
  const cli::Program program{
      .name = "cubinet",
      .summary = "Build, audit and ship multi-architecture CUDA binaries.",
      .example =
          "cubinet run --fleet fleet.toml -- pip wheel .\n"
          "cubinet check dist/attn-1.4.0.whl --gpu A100@535 --gpu H100\n"
          "cubinet build a.cu --gpu A100 --gpu H100 -o ops.cubinet",
      .commands = {cli::run_command,       cli::plan_command,     cli::build_command,
                   cli::merge_command,     cli::inspect_command,  cli::check_command,
                   cli::diff_command,      cli::prune_command,    cli::pack_command,
                   cli::verify_command,    cli::unpack_command,   cli::embed_command,
                   cli::extract_command,   cli::place_command,    cli::doctor_command,
                   cli::explain_command,   cli::cache_command,    cli::trace_command,
                   cli::cmake_dir_command, cli::configure_command}};
  return cli::run_program(program, {argv + 1, argv + argc});
}
