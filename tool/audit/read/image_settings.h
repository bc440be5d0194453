// Reads what a container image says about the machines that it runs on.
#pragma once

#include <vector>

#include "audit/read/inventory.h"
#include "audit/read/setup_files.h"

namespace cubinet::audit {

// Fills `images`, and adds a file for each image, to which findings about it as a whole belong.
void add_image_settings(Inventory& inventory, const std::vector<SetupFile>& setup,
                        const Links& links);

}  // namespace cubinet::audit
