cubinet_add_component(compile_cache
  SOURCES cache/directives.cpp cache/entry.cpp cache/file_identity.cpp cache/header_names.cpp
          cache/key.cpp cache/snapshot.cpp cache/statistics.cpp cache/store.cpp
          cache/http.cpp cache/libcurl.cpp cache/recent_events.cpp cache/remote.cpp
          cache/remote_trouble.cpp cache/upload_queue.cpp
  USES cubinet_toolkit
  PRIVATE PkgConfig::zstd ${CMAKE_DL_LIBS})
# libcurl is loaded when it is needed, so the build takes only its headers.
target_include_directories(cubinet_compile_cache SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
# A release may correct what an earlier one cached.
target_compile_definitions(cubinet_compile_cache PRIVATE CUBINET_VERSION="${PROJECT_VERSION}")

cubinet_add_component(compile_headers
  SOURCES headers/header_replay.cpp headers/header_scan.cpp headers/include_tree.cpp
          headers/skeleton.cpp headers/source_text.cpp headers/varying_text.cpp
  USES cubinet_util)

cubinet_add_component(compile_slice
  SOURCES slice/brackets.cpp slice/declarator.cpp slice/host_view.cpp slice/keep_rules.cpp
          slice/libraries.cpp slice/mentions.cpp slice/moved_lines.cpp slice/namespaces.cpp
          slice/needed_classes.cpp slice/outline.cpp slice/reachability.cpp slice/slice.cpp
          slice/slice_writer.cpp slice/tokens.cpp
  USES cubinet_toolkit
  PRIVATE PkgConfig::xxhash)

cubinet_add_component(compile_kernels
  SOURCES kernels/cubin_reader.cpp kernels/cubin_splice.cpp kernels/cubin_writer.cpp
          kernels/differences.cpp kernels/groups.cpp kernels/live_ir.cpp kernels/module_order.cpp
          kernels/ptx_division.cpp kernels/ptx_layout.cpp kernels/ptx_pieces.cpp
          kernels/ptx_splice.cpp kernels/shared_constants.cpp
  USES cubinet_formats_bitcode cubinet_toolkit)

cubinet_add_component(compile
  SOURCES action.cpp budget.cpp cache_report.cpp compilation.cpp derived_targets.cpp
          direct_cache.cpp executor.cpp fast_mode.cpp front_end.cpp graph.cpp host_assembly.cpp
          host_code.cpp job.cpp jobserver.cpp journal.cpp kernel_assembly.cpp
          kernel_optimisation.cpp moved_headers.cpp narrowing.cpp pipeline.cpp
          portability.cpp relocation.cpp replay_steps.cpp sccache.cpp
          sccache_action.cpp slice_steps.cpp source_dates.cpp split_cicc.cpp split_probe.cpp
          toolset.cpp trace.cpp verify_mode.cpp witness.cpp
  USES cubinet_compile_cache cubinet_compile_headers cubinet_compile_kernels cubinet_compile_slice
       cubinet_toolkit)

# Apart, since the launcher knows nothing of fleets.
cubinet_add_component(compile_run
  SOURCES run/build_environment.cpp run/shadow_toolkit.cpp run/summary.cpp
  USES cubinet_compile cubinet_fleet_plan)
