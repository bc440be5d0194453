# Shared with cubinet-scan.
cubinet_add_component(facts
  SOURCES typed/facts.cpp
  USES cubinet_util)
target_compile_options(cubinet_facts PRIVATE -O1)

cubinet_add_component(bundle_typed
  SOURCES typed/cpp_text.cpp typed/findings.cpp typed/host_types.cpp typed/matched_kernels.cpp
          typed/scan_results.cpp typed/typed_header.cpp
  USES cubinet_facts cubinet_formats)

cubinet_add_component(bundle_manifest
  SOURCES manifest/checks.cpp manifest/parameter_checks.cpp manifest/shard_record.cpp
  USES cubinet_bundle_typed cubinet_fleet_plan)

# Only this library compiles. It and the next do not use each other.
cubinet_add_component(bundle_build
  SOURCES build/build_report.cpp build/bundle_builder.cpp build/compiler_output.cpp
          build/failure_causes.cpp build/images.cpp build/missing_features.cpp
          build/prebuilt_images.cpp build/ptx_lowering.cpp build/ptxas.cpp build/scanner.cpp
          build/shard.cpp build/shard_description.cpp build/source_digests.cpp build/source_scan.cpp
          build/target_probe.cpp build/tile_kernels.cpp build/variant_job.cpp
          build/parameter_types.cpp
  USES cubinet_bundle_manifest cubinet_compile)
set_source_files_properties(build/shard_description.cpp PROPERTIES
  COMPILE_DEFINITIONS CUBINET_VERSION="${PROJECT_VERSION}")

# Shared with the audit.
cubinet_add_component(bundle_needs
  SOURCES ship/needed_images.cpp
  USES cubinet_fleet)

cubinet_add_component(bundle_ship
  SOURCES ship/agreement.cpp ship/archive_writer.cpp ship/bundle_pruning.cpp ship/consumer_files.cpp
          ship/contents.cpp ship/embedding.cpp ship/merge.cpp ship/pack.cpp
          ship/package_manifest.cpp ship/package_reader.cpp ship/seal.cpp ship/shard_sets.cpp
          ship/unpacking.cpp ship/verify.cpp
  USES cubinet_bundle_needs cubinet_formats_bundle cubinet_sha256
  PRIVATE cubinet_bundle_manifest PkgConfig::archive)
