// Renders what `doctor` found for a terminal, and as JSON.
#pragma once

#include <string>
#include <vector>

#include "diagnose/machine/binaries.h"

namespace cubinet::diagnose {

// Without the diagnostics, which go to standard error.
std::string machine_text(const MachineInfo& machine);
std::string verdicts_text(const MachineInfo& machine, const std::vector<LocalVerdict>& files);

void print_doctor_json(const MachineInfo& machine, const std::vector<LocalVerdict>& files,
                       const std::vector<Diagnostic>& diagnostics);

}  // namespace cubinet::diagnose
