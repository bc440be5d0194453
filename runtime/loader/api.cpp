// The C ABI: checks pointers, calls the loader, and lets no exception out.
#include <cubinet/cubinet.h>

#include "loader/failure.h"

using namespace cubinet::loader;

const char* cubinet_status_name(cubinet_status status) { return status_name(status); }
const char* cubinet_last_error() { return last_message(); }
int cubinet_last_driver_error() { return last_driver_error(); }
const char* cubinet_version() { return CUBINET_RELEASE; }
