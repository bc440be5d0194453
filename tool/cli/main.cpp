#include "cli/commands.h"
#include "util/interrupt.h"

int main(int argc, char** argv) {
  using namespace cubinet;
  using namespace cubinet::cli;
  catch_interrupts();
  CommandSet program{.name = "cubinet",
                     .summary = "Build, audit and ship multi-architecture CUDA binaries.",
                     .example =
                         "cubinet check dist/attn-1.4.0.whl --gpu A100@535 --gpu H100\n"
                         "cubinet build a.cu --gpu A100 --gpu H100 -o ops.cubinet"};
  auto& commands = program.commands;
  commands.push_back(make_plan_command());
  commands.push_back(make_build_command());
  commands.push_back(make_merge_command());
  commands.push_back(make_inspect_command());
  commands.push_back(make_check_command());
  commands.push_back(make_diff_command());
  commands.push_back(make_prune_command());
  commands.push_back(make_pack_command());
  commands.push_back(make_verify_command());
  commands.push_back(make_unpack_command());
  commands.push_back(make_embed_command());
  commands.push_back(make_extract_command());
  commands.push_back(make_place_command());
  commands.push_back(make_doctor_command());
  commands.push_back(make_explain_command());
  commands.push_back(make_cache_command());
  commands.push_back(make_trace_command());
  commands.push_back(make_configure_command());
  return run_command_line(program, {argv + 1, argv + argc});
}
