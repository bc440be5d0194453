#include "loader/failure.h"

#include <cstdlib>
#include <cstring>
#include <new>

namespace cubinet::loader {
namespace {

thread_local cubinet_status last_status = CUBINET_OK;
thread_local int driver_error_of_thread = 0;

const ThreadText& message_of_thread() {
  static const ThreadText text;
  return text;
}

cubinet_status record(cubinet_status status, std::string_view message, int driver_error = 0) {
  message_of_thread().set(message);
  driver_error_of_thread = driver_error;
  return last_status = status;
}

}  // namespace

std::string join(Words words) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::string_view word : words) {
    unsigned char previous = 0;
    for (const char character : word) {
      const auto byte = static_cast<unsigned char>(character);
      const bool is_c1_control = previous == 0xc2 && byte >= 0x80 && byte < 0xa0;
      if (is_c1_control) text.pop_back();
      if (byte < 0x20 || byte == 0x7f || is_c1_control)
        text += {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
      else
        text += character;
      previous = byte;
    }
  }
  return text;
}

void add_line(std::string& message, std::string_view label, Words words) {
  message.append("\n  ").append(label).append(": ").append(join(words));
}

std::string number(uint64_t value) { return std::to_string(value); }

void fail(cubinet_status status, Words problem, Words help, int driver_error) {
  std::string message = join(problem);
  add_line(message, "help", help);
  throw Failure{status, std::move(message), driver_error};
}

ThreadText::ThreadText() noexcept : has_key_(pthread_key_create(&key_, std::free) == 0) {}

const char* ThreadText::set(std::string_view text) const noexcept {
  if (!has_key_) return "";
  void* old = pthread_getspecific(key_);
  char* copy = strndup(text.data(), text.size());
  std::free(pthread_setspecific(key_, copy) == 0 ? old : copy);
  return get();
}

const char* ThreadText::get() const noexcept {
  const void* text = has_key_ ? pthread_getspecific(key_) : nullptr;
  return text ? static_cast<const char*>(text) : "";
}

cubinet_status record_current_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return record(failure.status, failure.message, failure.driver_error);
  } catch (const std::bad_alloc&) {
    return record(CUBINET_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return record(CUBINET_ERROR_INTERNAL, error.what());
  } catch (...) {
    return record(CUBINET_ERROR_INTERNAL, "an unknown exception reached the loader");
  }
}

const char* last_message() noexcept {
  if (last_status == CUBINET_OK) return "";
  // There may have been no memory for the message.
  const char* message = message_of_thread().get();
  return *message != '\0' ? message : status_name(last_status);
}

int last_driver_error() noexcept { return driver_error_of_thread; }

const char* status_name(cubinet_status status) noexcept {
#define NAME(status) \
  case status:       \
    return #status
  switch (status) {
    NAME(CUBINET_OK);
    NAME(CUBINET_ERROR_INVALID_ARGUMENT);
    NAME(CUBINET_ERROR_OUT_OF_MEMORY);
    NAME(CUBINET_ERROR_INTERNAL);
    NAME(CUBINET_ERROR_NOT_FOUND);
    NAME(CUBINET_ERROR_AMBIGUOUS);
    NAME(CUBINET_ERROR_BAD_PARAMETERS);
    NAME(CUBINET_ERROR_BAD_LAUNCH);
    NAME(CUBINET_ERROR_FILE);
    NAME(CUBINET_ERROR_BAD_BUNDLE);
    NAME(CUBINET_ERROR_NEWER_BUNDLE);
    NAME(CUBINET_ERROR_NO_DECODER);
    NAME(CUBINET_ERROR_NO_DRIVER);
    NAME(CUBINET_ERROR_STUB_DRIVER);
    NAME(CUBINET_ERROR_NO_DEVICE);
    NAME(CUBINET_ERROR_DRIVER_MISMATCH);
    NAME(CUBINET_ERROR_DRIVER_TOO_OLD);
    NAME(CUBINET_ERROR_DRIVER);
    NAME(CUBINET_ERROR_NOT_SUPPORTED);
    NAME(CUBINET_ERROR_NO_IMAGE);
    NAME(CUBINET_ERROR_DECLARED_GAP);
    NAME(CUBINET_ERROR_JIT_DISABLED);
    NAME(CUBINET_ERROR_PTX_TOO_NEW);
    NAME(CUBINET_ERROR_IMAGE_TOO_NEW);
    NAME(CUBINET_ERROR_IMAGE_REJECTED);
    case CUBINET_STATUS_MAX_ENUM:
      break;
  }
#undef NAME
  return "an unknown cubinet status";
}

}  // namespace cubinet::loader
