#include "runner/anonymous.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <regex>

#include "util/settings.h"
#include "util/text.h"

namespace cubinet::kit {
namespace {

constexpr size_t longest_line = 1000;

struct PrivateName {
  std::string text;
  const char* placeholder;
};

// A static program cannot ask the C library for a user's name.
std::string name_in_password_file() {
  const std::string file = try_read_file("/etc/passwd").value_or("");
  for (const std::string_view line : lines(file)) {
    const auto fields = split(line, ":");
    if (fields.size() > 2 && whole_number(fields[2]) == getuid()) return std::string(fields[0]);
  }
  return "";
}

std::vector<PrivateName> private_names() {
  utsname system{};
  uname(&system);
  const std::string host = system.nodename;
  const std::string home = settings().text("HOME");
  return {{home.size() > 1 ? home : "", "/HOME"},   {host, "HOST"},
          {host.substr(0, host.find('.')), "HOST"}, {settings().text("USER"), "USER"},
          {settings().text("LOGNAME"), "USER"},     {settings().text("SUDO_USER"), "USER"},
          {name_in_password_file(), "USER"}};
}

// Only whole words, or a user called `al` would cost every `signal` its end.
void replace_word(std::string& text, std::string_view word, std::string_view placeholder) {
  if (word.empty()) return;
  for (size_t at = 0; (at = text.find(word, at)) != std::string::npos;) {
    const bool is_whole =
        (at == 0 || !is_alphanumeric(text[at - 1])) && !is_alphanumeric(text[at + word.size()]);
    if (is_whole) text.replace(at, word.size(), placeholder);
    at += is_whole ? placeholder.size() : 1;
  }
}

}  // namespace

std::string anonymous(std::string_view line) {
  static const std::vector<PrivateName> names = private_names();
  static const std::regex uuid("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}");
  static const std::regex folders(R"((^|[^\w.])(/[^/\s]+)+/)");

  // At a space, since half of a name would not be recognised.
  if (line.size() > longest_line) {
    const size_t space = line.rfind(' ', longest_line);
    line = line.substr(0, space == std::string_view::npos ? 0 : space);
  }
  std::string text = std::regex_replace(std::string(line), uuid, "UUID");
  for (const auto& [name, placeholder] : names) replace_word(text, name, placeholder);
  return printable(std::regex_replace(text, folders, "$1.../"));
}

}  // namespace cubinet::kit
