pkg_check_modules(archive REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)

cubinet_add_component(audit
  SOURCES
    # Reading inputs into the inventory
    bundles.cpp declarations.cpp host_side.cpp inventory.cpp layers.cpp locate.cpp
    note_targets.cpp open_images.cpp scan.cpp sniff.cpp stream.cpp unpack.cpp walk.cpp
    # What a kernel does
    body.cpp ptx_program.cpp sass.cpp
    # Judging
    baseline.cpp check.cpp diff.cpp exports.cpp pairing.cpp per_pool.cpp
    stable_names.cpp stubs.cpp verdict.cpp
    # Reports
    check_json.cpp check_text.cpp diff_report.cpp inspect.cpp inspect_json.cpp inspect_text.cpp
    inventory_report.cpp wording.cpp
    # `extract`, for what is not a bundle file
    extract_modules.cpp
  USES cubinet_bundle cubinet_fleet cubinet_formats
  PRIVATE PkgConfig::archive PkgConfig::zlib)
