// The calls to the CUDA driver that tensors need. The runtime has started the driver by then.
#pragma once

#include <cubinet/cubinet.h>

#include <cstdint>

struct CUevent_st;

namespace cubinet::python::driver {

using Event = CUevent_st*;
using Stream = CUstream_st*;
using Result = int;  // a CUresult

inline constexpr int host_only = -1;

// Gives the GPU that has this address. That is `device` for any memory which it shares.
Result find_owner(uint64_t address, int device, int& owner);

// If the driver cannot say, the launch will give the reason.
bool is_capturing(Stream stream);

// A default stream is taken to be in the context of `neighbour`.
Result record_event(Stream stream, Stream neighbour, Event& event);

// Has `consumer` wait for what is now queued on `producer`. The host does not wait.
Result wait_for(Stream consumer, Stream producer);

const char* name_of(Result result);

}  // namespace cubinet::python::driver

extern "C" {

// An event in a context that has failed counts as done, since nothing more will run there.
CUBINET_API bool cubinet_python_destroy_if_done(CUevent_st* event);

// Lets this thread query events and free memory without ending another thread's capture.
CUBINET_API void cubinet_python_relax_capture_mode();
}
