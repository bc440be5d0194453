// The commands that only read binaries, as one static executable to copy into any image or CI job.

#include "cli/commands.h"

int main(int argc, char** argv) {
  namespace cli = cubinet::cli;
  const cli::Program program{
      .name = "cubinet-audit",
      .summary = "Audit CUDA binaries, with no GPU, toolkit or shared library.",
      .example = "cubinet check dist/attn-1.4.0.whl --gpu A100@535 --gpu H100",
      .other_commands = "the commands that plan, build and ship are in `cubinet`",
      .commands = {cli::inspect_command, cli::check_command, cli::diff_command,
                   cli::extract_command, cli::place_command, cli::explain_command}};
  return cli::run_program(program, {argv + 1, argv + argc});
}
