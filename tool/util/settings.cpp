#include "util/settings.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "util/diagnostic.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::inline util {
namespace {

bool is_visible_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

// These errors do not quote the value, which may hold a password.
std::string checked_url(std::string_view url) {
  const size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos ||
      !is_one_of(lowercase(url.substr(0, scheme_end)), {"http", "https"}))
    misuse("CUBINET_REMOTE does not start with `http://` or `https://`",
           "give a URL such as `https://cache.example.com/cubinet`, or unset it");
  const std::string_view rest = url.substr(scheme_end + 3);
  const std::string_view authority = rest.substr(0, rest.find('/'));
  if (!is_visible_ascii(url) || rest.find_first_of("?#") != std::string_view::npos ||
      contains(rest.substr(authority.size()), "@") || std::ranges::count(authority, '@') > 1)
    misuse("CUBINET_REMOTE has a space, a query or a character that a URL must escape",
           "end the URL at its path, and escape a password's `/`, `@`, `#` and `?`, as in `%2F`");

  const std::string_view host = authority.substr(authority.find('@') + 1);
  const size_t colon = host.ends_with(']') ? std::string_view::npos : host.rfind(':');
  const uint32_t port =
      colon == std::string_view::npos ? 80 : whole_number(host.substr(colon + 1)).value_or(0);
  if (host.empty() || colon == 0 || port == 0 || port > UINT16_MAX)
    misuse("CUBINET_REMOTE has no host, or a port that is not a number from 1 to 65535",
           "give a URL such as `http://cache.example.com:8080/cubinet`");
  return std::string(url) + (url.ends_with('/') ? "" : "/");
}

}  // namespace

std::string RemoteSettings::address() const {
  const size_t at = url.find('@');
  return at == std::string::npos ? url : url.substr(0, url.find("://") + 3) + url.substr(at + 1);
}

Settings& settings() {
  static Settings read = [] {
    Settings all;
    for (char** entry = environ; entry && *entry; ++entry)
      if (const char* equals = std::strchr(*entry, '='))
        all.variables.emplace(std::string(*entry, equals - *entry), equals + 1);
    return all;
  }();
  return read;
}

void Settings::refuse(const char* name, std::string_view fault, std::string help) const {
  misuse(fmt::format("{} is `{}`{}", name, text(name), fault), std::move(help));
}

std::string Settings::text(const std::string& name) const {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

fs::path Settings::cache_folder() const {
  if (const auto folder = text("CUBINET_CACHE_DIR"); !folder.empty()) return fs::absolute(folder);
  if (const auto folder = text("XDG_CACHE_HOME"); !folder.empty()) return folder + "/cubinet";
  if (const auto home = text("HOME"); !home.empty()) return home + "/.cache/cubinet";
  return {};
}

uint64_t Settings::cache_size() const {
  const std::string value = text("CUBINET_CACHE_SIZE");
  if (const auto size = parse_size(value.empty() ? "10G" : value, 0, /*kilo=*/1000)) return *size;
  refuse("CUBINET_CACHE_SIZE", ", not a size",
         "give a size with its unit, such as `500M` or `20G`");
}

std::optional<size_t> Settings::jobs() const {
  constexpr size_t most = 4096;
  const std::string value = text("CUBINET_JOBS");
  if (value.empty()) return std::nullopt;
  if (const size_t count = whole_number(value).value_or(0); count > 0 && count <= most)
    return count;
  refuse("CUBINET_JOBS", ", not a number of jobs",
         fmt::format("set it to a number from 1 to {}, or unset it", most));
}

fs::path Settings::base_folder() const {
  const fs::path folder = text("CUBINET_BASE_DIR");
  fs::path normal = (folder / "").lexically_normal().parent_path();
  if (folder.empty() || (folder.is_absolute() && normal != "/")) return normal;
  refuse("CUBINET_BASE_DIR", "", "set it to the absolute path of the checkout, or unset it");
}

fs::path Settings::sccache() const {
  const std::string name = text("CUBINET_SCCACHE");
  if (name.empty()) return {};
  if (const auto program = find_program(name)) return *program;
  refuse("CUBINET_SCCACHE", ", which is not a program",
         "set it to `sccache` or its path, or unset it");
}

std::vector<Target> Settings::targets() const {
  const std::string list = text("CUBINET_TARGETS");
  std::vector<Target> all;
  for (const std::string_view word : split(list, ", ")) {
    const std::optional<Target> target = parse_target(word);
    if (!target || target->kind == ImageKind::lto)
      refuse("CUBINET_TARGETS", ", not a list of targets",
             "write it as in `sm_80,sm_90,compute_90`, or unset it");
    all.push_back(*target);
  }
  return all;
}

std::optional<RemoteSettings> Settings::remote() const {
  // A secret that was read from a file often ends in a newline.
  const std::string url(trim(text("CUBINET_REMOTE")));
  if (url.empty()) return std::nullopt;
  RemoteSettings remote{checked_url(url), std::string(trim(text("CUBINET_REMOTE_TOKEN")))};
  if (!is_visible_ascii(remote.token))
    misuse("CUBINET_REMOTE_TOKEN has a space, or a character that a token cannot have",
           "give the token alone, without `Bearer`");
  if (!remote.token.empty() && remote.url != remote.address())
    misuse("CUBINET_REMOTE has a user, and CUBINET_REMOTE_TOKEN is set too",
           "remove one of them, since a request can carry only one");

  const std::string read_only = lowercase(text("CUBINET_REMOTE_READ_ONLY"));
  remote.read_only = is_one_of(read_only, {"1", "true", "yes", "on"});
  if (!remote.read_only && !is_one_of(read_only, {"", "0", "false", "no", "off"}))
    refuse("CUBINET_REMOTE_READ_ONLY", "", "set it to `1` or `0`");

  if (const std::string value = text("CUBINET_REMOTE_TIMEOUT"); !value.empty()) {
    constexpr uint32_t longest = 600;
    const uint32_t seconds = whole_number(value).value_or(0);
    if (seconds == 0 || seconds > longest)
      refuse("CUBINET_REMOTE_TIMEOUT", ", not a number of seconds",
             fmt::format("set it to a number from 1 to {}, or unset it", longest));
    remote.timeout = std::chrono::seconds(seconds);
  }
  return remote;
}

bool Settings::logs(LogLevel level) const {
  const std::string value = text("CUBINET_LOG");
  return value == "debug" || (value == "info" && level == LogLevel::info);
}

void log(LogLevel level, std::string_view message) {
  if (settings().logs(level))
    print_error(fmt::format("{}: {}\n", program_invocation_short_name, printable(message)));
}

}  // namespace cubinet::inline util
