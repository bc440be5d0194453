#include "fleet/cmake/configure.h"

#include "cli/commands.h"

namespace cubinet::cli {
namespace {

class ConfigureCommand : public Command {
 public:
  ConfigureCommand() : Command("configure", "Plan a CMake target; cubinet_target runs this") {}

  void declare(Options& options) override {
    options.text("REQUEST", "", request_, "The file that cubinet's CMake modules wrote",
                 Options::Need::required);
    options.example("cubinet configure build/solver.cubinet.dir/request.txt");
  }

  Exit run() override {
    fleet::configure_target(request_);
    return Exit::fine;
  }

 private:
  std::string request_;
};

}  // namespace

std::unique_ptr<Command> make_configure_command() { return std::make_unique<ConfigureCommand>(); }

}  // namespace cubinet::cli
