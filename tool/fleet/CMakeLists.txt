include(product_table.cmake)

cubinet_add_component(fleet
  SOURCES architectures.cpp csv_layout.cpp file_kind.cpp fleet.cpp fleet_csv.cpp fleet_nodes.cpp
          fleet_slurm.cpp fleet_smi.cpp fleet_toml.cpp instance_types.cpp pasted.cpp pool_fields.cpp
          pool_json.cpp pool_list.cpp product_names.cpp products.cpp
  USES cubinet_readers cubinet_toolkit)
target_include_directories(cubinet_fleet PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

cubinet_add_component(fleet_plan
  SOURCES plan/bundle_config.cpp plan/bundle_plan.cpp plan/compression.cpp plan/coverage.cpp
          plan/declared_parameters.cpp plan/plan.cpp plan/plan_report.cpp plan/planner.cpp
          plan/prebuilt.cpp plan/prebuilt_plan.cpp plan/prebuilt_requirements.cpp
          plan/toolkit_advice.cpp
  USES cubinet_fleet cubinet_formats cubinet_toolkit)

# cli/planner builds these a second time, with no more of the tool than they need.
cubinet_add_component(fleet_cmake
  SOURCES cmake/configure.cpp cmake/note_header.cpp cmake/request.cpp cmake/target_plan.cpp
  USES cubinet_fleet_plan cubinet_formats_bundle)
