// Every diagnostic's code, printed as CB0101. A released code keeps its meaning:
// add new ones, and never renumber. docs/diagnostics.md lists them for users.
#pragma once

namespace cubinet::inline util {

enum class Code {
  // Any command
  usage = 1,
  cannot_read = 2,
  cannot_write = 3,
  cannot_run = 4,
  interrupted = 5,
  internal = 6,

  // Fleets and configuration: 1xx
  bad_toml = 101,
  not_text = 102,
  unknown_key = 103,
  missing_key = 104,
  bad_value = 105,
  unknown_gpu = 106,
  bad_driver = 107,
  bad_architecture = 108,
  bad_fleet = 109,
  doubtful_fleet = 110,
  no_fleet = 111,
  missing_source = 112,
  same_variant = 113,
  reserved_flag = 114,

  // Audit: 2xx
  no_usable_image = 201,
  other_generation = 202,
  driver_obstacle = 203,
  stub_kernels = 204,
  guarded_stubs = 205,
  undecided = 206,
  needs_jit = 207,
  exported_twice = 208,
  manifest_mismatch = 209,
  unknown_format = 210,
  damaged_input = 211,
  input_too_large = 212,
  no_cuda_code = 213,
  near_link_limit = 214,
  audit_scope = 215,
  bad_baseline = 216,
  stale_baseline = 217,
  coverage_lost = 220,
  newer_driver_needed = 221,
  native_became_jit = 222,
  new_stubs = 223,

  // Toolkits and planning: 3xx
  no_toolkit = 301,
  toolkit_too_old = 302,
  target_removed = 303,
  driver_too_old = 304,
  driver_lacks_gpu = 305,
  list_caveat = 306,
  target_changed = 307,
  uncertain_pool = 308,
  uncovered_gpus = 309,
  unserved_pool = 310,
  unused_variant = 311,
  host_compiler_too_new = 320,
  no_host_compiler = 321,
  mixed_toolkits = 322,
  list_refused = 323,
  conflicting_targets = 324,

  // Compiling: 4xx
  compile_failed = 401,
  compiler_messages = 402,
  invalid_ptx = 403,
  unplanned_images = 404,
  parameters_differ = 405,
  bad_launch_needs = 406,
  missing_kernel = 407,
  plain_nvcc = 408,
  modes_differ = 409,
  bad_trace = 410,
  missing_feature = 420,
  too_much_shared_memory = 421,
  link_lacks_target = 422,

  // Scanning sources: 45x
  not_scanned = 450,
  signature_differs = 451,
  layout_differs = 452,
  guarded_empty = 453,
  needs_newer_target = 454,
  left_untyped = 455,

  // Bundles and other binary formats: 5xx
  bad_bundle = 501,
  newer_bundle = 502,

  // Artifacts: 6xx
  missing_shard = 601,
  foreign_shard = 602,
  cannot_merge = 603,
  partial_bundle = 604,
  remote_cache_failed = 605,
  nothing_kept = 610,
  cannot_prune = 611,
  cannot_pack = 620,
  bad_package = 621,
  package_differs = 622,
  unsafe_member = 623,

  // Placement: 7xx
  no_eligible_pool = 701,
  pool_left_out = 702,
  cannot_constrain = 703,
  node_left_out = 704,

  // Machines and run-time failures: 8xx
  not_recognized = 801,
  cuda_error = 802,
  loader_error = 803,
  no_driver = 810,
  stub_driver = 811,
  no_device = 812,
  driver_mismatch = 813,
  old_driver = 814,
  broken_driver = 815,
  no_jit = 816,
  ptx_too_new = 817,
  image_rejected = 818,
  compat_driver = 819,
  doubtful_variable = 820,
  other_processor = 821,
};

}  // namespace cubinet::inline util
