// Every diagnostic's code, printed as CB0101. A released code keeps its meaning:
// add new ones, and never renumber. docs/diagnostics.md lists them for users.
#pragma once

namespace cubinet {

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

  // Audit: 2xx
  no_usable_image = 201,

  // Toolkits and planning: 3xx
  no_toolkit = 301,

  // Compiling: 4xx
  compile_failed = 401,

  // Bundles and other binary formats: 5xx
  bad_bundle = 501,
  newer_bundle = 502,
};

}  // namespace cubinet
