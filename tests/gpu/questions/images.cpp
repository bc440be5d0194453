#include "questions/images.h"

#include <elf.h>

#include <cstdlib>

namespace cubinet::kit::ask {
namespace {

constexpr int level_of_newest_toolkit = 13050;

Entry portable_ptx() { return sample("ptx_12", 75); }

void need_older_driver_than_toolkit() {
  if (cuda_level() >= level_of_newest_toolkit) throw Skipped("it needs a driver before CUDA 13.5");
}

// The order of the entries should make no difference.
Answer choice_between(const Entry& one, const Entry& other) {
  const Answer forwards = run_both_ways(fatbin({one, other}));
  const Answer backwards = run_both_ways(fatbin({other, one}));
  return forwards == backwards ? forwards : forwards + "; in the other order, " + backwards;
}

}  // namespace

Answer cuda_12_cubin() { return run_both_ways(sample_for("cubins_12", start()).bare()); }

Answer newer_minor_cubin() {
  need_older_driver_than_toolkit();
  if (cuda_level() < 13000) throw Skipped("it needs a CUDA 13 driver");
  return run_both_ways(sample_for("cubins_13", start()).bare());
}

Answer newer_major_cubin() {
  if (cuda_level() >= 13000) throw Skipped("it needs a CUDA 12 driver");
  return run_both_ways(sample_for("cubins_13", start()).bare());
}

Answer other_gpus_cubin() { return run_both_ways(fatbin({cubin_for(start() < 80 ? 80 : 75)})); }

Answer desktop_cubin_on_orin() {
  if (start() != 87) throw Skipped("it needs an Orin");
  return run_both_ways(fatbin({sample("cubins_12", 80)}));
}

Answer old_name_cubin_on_thor() {
  if (start() != 110) throw Skipped("it needs a Thor with a CUDA 13 driver");
  return run_both_ways(fatbin({sample("cubins_12", 101)}));
}

// The load calls take no length, so damage to a size or an offset would send the driver astray.
Answer damaged_cubin() {
  std::string cubin = cubin_for(start()).bare();
  cubin[offsetof(Elf64_Ehdr, e_machine)] = EM_NONE;
  return run_both_ways(cubin);
}

Answer zstd_cubin() { return run_both_ways(fatbin({sample_for("zstd_12", start())})); }

Answer concatenated_cubins() {
  start();
  if (cuda_level() < 13000) throw Skipped("it needs a CUDA 13 driver, as the cubins are CUDA 13's");
  return run_both_ways(sample_file("concatenated_13"));
}

Answer unknown_entry_kind() {
  const Entry cubin = cubin_for(start());
  return choice_between(cubin, cubin.of_unknown_kind());
}

Answer old_ptx() {
  start();
  return run_both_ways(portable_ptx().bare());
}

Answer newer_ptx() {
  need_older_driver_than_toolkit();
  start();
  return run_both_ways(fatbin({sample("ptx_13", 75)}));
}

Answer lowered_ptx() {
  need_older_driver_than_toolkit();
  start();
  return run_both_ways(sample("ptx_13", 75).edited(".version 9.5", ".version 8.0").bare());
}

Answer newer_gpus_ptx() {
  const int sm = start();
  if (sm >= 120) throw Skipped("it needs a GPU before compute capability 12.0");
  const Entry ptx = sm < 90 ? sample("ptx_12", 90) : sample("ptx_for_120", 120);
  return "in a fatbin, " + run_both_ways(fatbin({ptx})) + "; bare, " + run_both_ways(ptx.bare());
}

// The PTX is the nearest that there is, and the cubin the farthest.
Answer cubin_or_ptx() {
  const int sm = start();
  if (sm == 90) return choice_between(cubin_for(sm), sample("ptx_12", sm, /*is_specific=*/true));
  if (sm == 86 || sm == 89) return choice_between(cubin_for(80), sample("ptx_12", 86));
  return choice_between(cubin_for(sm), portable_ptx());
}

Answer specific_or_plain() {
  if (start() != 90) throw Skipped("it needs compute capability 9.0");
  const auto among = [](const char* file) {
    return choice_between(sample(file, 90), sample(file, 90, /*is_specific=*/true));
  };
  return "of cubins, " + among("cubins_12") + "; of PTX, " + among("ptx_12");
}

Answer nearer_or_older() {
  if (start() < 80) throw Skipped("it needs compute capability 8.0 or later");
  return choice_between(portable_ptx(), sample("ptx_12", 80));
}

Answer second_choice() {
  need_older_driver_than_toolkit();
  if (start() < 80) throw Skipped("it needs compute capability 8.0 or later");
  return choice_between(portable_ptx(), sample("ptx_13", 80));
}

Answer forced_jit_on_fatbin() {
  setenv("CUDA_FORCE_PTX_JIT", "1", 1);
  return run_both_ways(fatbin({cubin_for(start()), portable_ptx()}));
}

Answer forced_jit_on_bare_cubin() {
  setenv("CUDA_FORCE_PTX_JIT", "1", 1);
  return run_both_ways(cubin_for(start()).bare());
}

Answer disabled_jit() {
  setenv("CUDA_DISABLE_PTX_JIT", "1", 1);
  return old_ptx();
}

Answer disabled_jit_by_other_value() {
  setenv("CUDA_DISABLE_PTX_JIT", "2", 1);
  setenv("CUDA_DISABLE_JIT", "1", 1);
  return old_ptx();
}

Answer disabled_jit_by_old_name() {
  setenv("CUDA_DISABLE_JIT", "1", 1);
  return old_ptx();
}

}  // namespace cubinet::kit::ask
