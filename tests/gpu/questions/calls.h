// Questions about when and where the driver's calls work. questions.cpp words them.
#pragma once

#include "questions/asking.h"

namespace cubinet::kit::ask {

Answer module_image_lifetime();
Answer library_image_lifetime();
Answer jit_log_lifetime();
Answer eager_refusal();
Answer lookup_without_context();

Answer unlike_gpus_lazy();
Answer unlike_gpus_eager();
Answer unlike_gpus_later_context();

Answer stream_without_context();
Answer stream_of_other_gpu();
Answer null_stream_without_context();
Answer load_during_capture();
Answer device_of_capturing_stream();
Answer after_fork();

}  // namespace cubinet::kit::ask
