cubinet_add_component(audit_code
  SOURCES code/body.cpp code/ptx_program.cpp code/sass.cpp
  USES cubinet_formats)

cubinet_add_component(audit_read
  SOURCES read/archives.cpp read/bundles.cpp read/host_side.cpp read/input_diagnostics.cpp
          read/inputs.cpp read/inventory.cpp read/layers.cpp read/locate.cpp read/note_targets.cpp
          read/open_images.cpp read/sniff.cpp read/stream.cpp read/walk.cpp
  USES cubinet_audit_code cubinet_formats_bundle
  PRIVATE PkgConfig::archive PkgConfig::zlib)

cubinet_add_component(audit_judge
  SOURCES judge/baseline.cpp judge/check.cpp judge/declarations.cpp judge/diff.cpp judge/exports.cpp
          judge/pairing.cpp judge/per_pool.cpp judge/stable_names.cpp judge/stubs.cpp
          judge/verdict.cpp judge/wording.cpp
  USES cubinet_audit_read cubinet_fleet)

cubinet_add_component(audit
  SOURCES report/check_json.cpp report/check_text.cpp report/diff_report.cpp
          report/extract_modules.cpp report/inspect.cpp report/inspect_json.cpp
          report/inspect_text.cpp
  USES cubinet_audit_judge)

cubinet_add_component(audit_place
  SOURCES place/kubernetes.cpp place/place_report.cpp place/placement.cpp place/slurm.cpp
  USES cubinet_audit)
