cubinet_add_component(bundle
  SOURCES assembly.cpp bundle_file.cpp embedding.cpp extraction.cpp manifest_json.cpp writer.cpp
  USES cubinet_support)
