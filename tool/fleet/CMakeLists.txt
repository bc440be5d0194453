include(product_table.cmake)

cubinet_add_component(fleet
  SOURCES architectures.cpp fleet.cpp fleet_csv.cpp fleet_nodes.cpp fleet_toml.cpp pool_fields.cpp
          pool_json.cpp products.cpp text_file.cpp toml_reader.cpp
  USES cubinet_support
  PRIVATE tomlplusplus::tomlplusplus)
target_include_directories(cubinet_fleet PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
