// Questions about which images the driver runs, and which it picks. questions.cpp words them.
#pragma once

#include "questions/asking.h"

namespace cubinet::kit::ask {

Answer cuda_12_cubin();
Answer newer_minor_cubin();
Answer newer_major_cubin();
Answer other_gpus_cubin();
Answer desktop_cubin_on_orin();
Answer old_name_cubin_on_thor();
Answer damaged_cubin();
Answer zstd_cubin();
Answer concatenated_cubins();
Answer unknown_entry_kind();

Answer old_ptx();
Answer newer_ptx();
Answer lowered_ptx();
Answer newer_gpus_ptx();

Answer cubin_or_ptx();
Answer specific_or_plain();
Answer nearer_or_older();
Answer second_choice();

Answer forced_jit_on_fatbin();
Answer forced_jit_on_bare_cubin();
Answer disabled_jit();
Answer disabled_jit_by_other_value();
Answer disabled_jit_by_old_name();

}  // namespace cubinet::kit::ask
