#include "runner/options.h"

#include <getopt.h>

#include "util/text.h"

namespace cubinet::kit {
namespace {

uint32_t positive_number(const char* option, const char* text) {
  const uint32_t number = whole_number(text).value_or(0);
  if (number == 0)
    throw std::invalid_argument(
        fmt::format("{} takes a whole number above 0, not `{}`", option, printable(text)));
  return number;
}

int problem_size(const char* text) {
  const uint32_t size = positive_number("--size", text);
  if (size % 64 != 0 || size > 16384)
    throw std::invalid_argument("--size takes a multiple of 64, up to 16384");
  return static_cast<int>(size);
}

}  // namespace

Options read_options(int argc, char** argv) {
  constexpr option known[] = {{"record", required_argument, nullptr, 'r'},
                              {"budget", required_argument, nullptr, 'b'},
                              {"timeout", required_argument, nullptr, 't'},
                              {"size", required_argument, nullptr, 's'},
                              {"list", no_argument, nullptr, 'l'},
                              {"help", no_argument, nullptr, 'h'},
                              {}};
  Options options{.kit = fs::absolute(argv[0]).parent_path()};
  for (int letter = 0; (letter = getopt_long(argc, argv, "h", known, nullptr)) != -1;) {
    switch (letter) {
      case 'r':
        options.record = optarg;
        break;
      case 'b':
        options.budget = Seconds(positive_number("--budget", optarg));
        break;
      case 't':
        options.timeout = Seconds(positive_number("--timeout", optarg));
        break;
      case 's':
        options.size = problem_size(optarg);
        break;
      case 'l':
        options.lists = true;
        break;
      case 'h':
        options.wants_help = true;
        break;
      default:
        throw std::invalid_argument("run.sh --help lists the options");
    }
  }
  options.steps.assign(argv + optind, argv + argc);
  return options;
}

bool is_within(const std::string& name, const std::string& whole) {
  return name == whole || name.starts_with(whole + '/');
}

}  // namespace cubinet::kit
