pkg_check_modules(crypto REQUIRED IMPORTED_TARGET GLOBAL libcrypto)

cubinet_add_component(package
  SOURCES
    # Merging
    agreement.cpp merge.cpp shard_sets.cpp
    # Pruning a bundle
    bundle_pruning.cpp needed_images.cpp
    # Writing packages
    archive_writer.cpp consumer_files.cpp pack.cpp package_manifest.cpp
    # Reading them
    package_reader.cpp unpacking.cpp verify.cpp
    # Both
    contents.cpp input_file.cpp seal.cpp sha256.cpp
  USES cubinet_bundle cubinet_fleet
  PRIVATE cubinet_build cubinet_formats PkgConfig::archive PkgConfig::crypto)
