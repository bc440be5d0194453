// The commands that only read binaries, as one static executable to copy into any image or CI job.

#include "cli/commands.h"
#include "util/interrupt.h"

int main(int argc, char** argv) {
  using namespace cubinet;
  using namespace cubinet::cli;
  catch_interrupts();
  CommandSet program{.name = "cubinet-audit",
                     .summary = "Audit CUDA binaries, with no GPU, toolkit or shared library.",
                     .example = "cubinet check dist/attn-1.4.0.whl --gpu A100@535 --gpu H100",
                     .other_commands = "the commands that plan, build and ship are in `cubinet`"};
  for (const auto make : {make_inspect_command, make_check_command, make_diff_command,
                          make_extract_command, make_place_command, make_explain_command})
    program.commands.push_back(make());
  return run_command_line(program, {argv + 1, argv + argc});
}
