# Writes gpus.inc, which products.cpp includes, into the current binary directory.
set(table_file "${CMAKE_CURRENT_LIST_DIR}/gpus.tsv")
file(READ "${table_file}" product_table)
file(CONFIGURE OUTPUT gpus.inc CONTENT [[R"table(@product_table@)table"]] @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${table_file}")
