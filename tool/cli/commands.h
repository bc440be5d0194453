// Every subcommand. Each function is in the file of its name.
#pragma once

#include "cli/command.h"

namespace cubinet::cli {

Exit run_build(CommandLine& line);
Exit run_cache(CommandLine& line);
Exit run_check(CommandLine& line);
Exit run_cmake_dir(CommandLine& line);
Exit run_configure(CommandLine& line);
Exit run_diff(CommandLine& line);
Exit run_doctor(CommandLine& line);
Exit run_embed(CommandLine& line);
Exit run_explain(CommandLine& line);
Exit run_extract(CommandLine& line);
Exit run_inspect(CommandLine& line);
Exit run_merge(CommandLine& line);
Exit run_pack(CommandLine& line);
Exit run_place(CommandLine& line);
Exit run_plan(CommandLine& line);
Exit run_prune(CommandLine& line);
Exit run_run(CommandLine& line);
Exit run_trace(CommandLine& line);
Exit run_unpack(CommandLine& line);
Exit run_verify(CommandLine& line);

inline constexpr Command build_command{"build", run_build,
                                       "Compile kernels for a fleet into a bundle"};
inline constexpr Command cache_command{"cache", run_cache, "Show or clean up the compile cache"};
inline constexpr Command check_command{
    "check", run_check, "Say whether binaries, packages or folders will run on a fleet"};
inline constexpr Command cmake_dir_command{"cmake-dir", run_cmake_dir,
                                           "Print the folder of the CMake package"};
inline constexpr Command configure_command{"configure", run_configure,
                                           "Plan a CMake target; cubinet_target runs this"};
inline constexpr Command diff_command{
    "diff", run_diff, "Name the GPUs and drivers that a new release loses or gains"};
inline constexpr Command doctor_command{"doctor", run_doctor,
                                        "Examine this machine, and say whether binaries run on it"};
inline constexpr Command embed_command{
    "embed", run_embed, "Write a source and a header that link a bundle into a program"};
inline constexpr Command explain_command{"explain", run_explain,
                                         "Give cause and fix for a code, a CUDA error or a log"};
inline constexpr Command extract_command{
    "extract", run_extract, "Write the images of a bundle or binary as standard .fatbin files"};
inline constexpr Command inspect_command{"inspect", run_inspect,
                                         "Show the device code in binaries, packages or folders"};
inline constexpr Command merge_command{"merge", run_merge,
                                       "Join shards, or the builds of several toolkits"};
inline constexpr Command pack_command{"pack", run_pack,
                                      "Make a reproducible package of bundles, for find_package"};
inline constexpr Command place_command{
    "place", run_place, "Tell Kubernetes or Slurm which pools a job's binaries run on"};
inline constexpr Command plan_command{"plan", run_plan,
                                      "Show what to compile for a fleet, and why"};
inline constexpr Command prune_command{"prune", run_prune,
                                       "Keep only the device code that a fleet needs"};
inline constexpr Command run_command{"run", run_run,
                                     "Run any build with a fleet's targets and the cache"};
inline constexpr Command trace_command{"trace", run_trace,
                                       "Name the slowest files and targets of a traced build"};
inline constexpr Command unpack_command{"unpack", run_unpack,
                                        "Verify a package and unpack it: all of it, or nothing"};
inline constexpr Command verify_command{
    "verify", run_verify, "Find any changed, missing or extra byte in a bundle or package"};

}  // namespace cubinet::cli
