#include "compile/jobserver.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/settings.h"
#include "util/text.h"

namespace cubinet::compile {

std::optional<Jobserver> Jobserver::inherit() {
  const std::string flags = settings().text("MAKEFLAGS");
  std::optional<std::string_view> address;
  for (const std::string_view flag : split(flags, " ")) {
    if (flag == "--") break;  // variables follow
    if (flag.starts_with("--jobserver-auth=") || flag.starts_with("--jobserver-fds="))
      address = flag.substr(flag.find('=') + 1);
  }
  if (!address) return std::nullopt;

  // Opening the pipe anew lets our end be non-blocking while Make's is not.
  const std::string path =
      address->starts_with("fifo:")
          ? std::string(address->substr(5))
          : "/proc/self/fd/" + std::string(address->substr(0, address->find(',')));
  Jobserver jobserver;
  if (fs::is_fifo(status_of(path)))
    jobserver.pipe_ = Descriptor(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  return jobserver;
}

std::optional<char> Jobserver::try_take() const {
  char token = 0;
  return pipe_ && read(pipe_.get(), &token, 1) == 1 ? std::optional(token) : std::nullopt;
}

void Jobserver::give_back(char token) const { write_all(pipe_.get(), {&token, 1}); }

}  // namespace cubinet::compile
