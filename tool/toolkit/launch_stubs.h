// Reads which kernels and device variables a source has, from the launch stubs that cicc writes.
//
// The stubs register each with the CUDA runtime, and so spell it as C++:
//
//   typedef ops::Add<float> _ZN3ops3AddIfEE;
//   __cudaRegisterEntry(__T4, ((void (*)(_ZN3ops3AddIfEE))ops::k< ::ops::Add<float> >), _Z..., -1);
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cubinet::toolkit {

struct Registration {
  bool is_kernel = false;
  bool is_instance = false;  // of a template
  std::string scope;         // `ops::`
  std::string name;          // `k`
  // An expression that is valid in the source after `typedefs`. It is empty if the instance has no
  // name there, as one for a lambda has not.
  std::string address;
  std::string typedefs;
};

// In the module's order. What cannot be read is left out.
std::vector<Registration> read_registrations(std::string_view stubs);

// For each `extern "C"` kernel, the symbol that it would have in C++, which spells its types.
std::vector<std::string> read_c_signatures(std::string_view stubs);
using SignaturesByTarget = std::map<std::string, std::vector<std::string>>;  // by `compute_80`

// One parameter is named by a count of all the temporaries in the source. An edit to a kernel
// changes that, and would have the host's code compiled again.
std::string without_count_of_temporaries(std::string_view stubs);

}  // namespace cubinet::toolkit
