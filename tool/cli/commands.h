// Every subcommand; each is defined in the file of its name.
#pragma once

#include <memory>

#include "cli/command.h"

namespace cubinet::cli {

std::unique_ptr<Command> make_build_command();
std::unique_ptr<Command> make_cache_command();
std::unique_ptr<Command> make_check_command();
std::unique_ptr<Command> make_configure_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_doctor_command();
std::unique_ptr<Command> make_embed_command();
std::unique_ptr<Command> make_explain_command();
std::unique_ptr<Command> make_extract_command();
std::unique_ptr<Command> make_inspect_command();
std::unique_ptr<Command> make_merge_command();
std::unique_ptr<Command> make_pack_command();
std::unique_ptr<Command> make_place_command();
std::unique_ptr<Command> make_plan_command();
std::unique_ptr<Command> make_prune_command();
std::unique_ptr<Command> make_trace_command();
std::unique_ptr<Command> make_unpack_command();
std::unique_ptr<Command> make_verify_command();

}  // namespace cubinet::cli
