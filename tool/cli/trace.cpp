#include "compile/trace.h"

#include "cli/commands.h"
#include "util/terminal.h"

namespace cubinet::cli {
namespace {

class TraceCommand : public Command {
 public:
  TraceCommand() : Command("trace", "Name the slowest files and targets of a traced build") {}

  void declare(Options& options) override {
    options.text("FILE", "", file_, "From CUBINET_TRACE or `cubinet build --trace`",
                 Options::Need::required);
    options.example(
        "CUBINET_TRACE=$PWD/trace.json cmake --build build\n"
        "cubinet trace trace.json");
  }

  Exit run() override {
    print(compile::summarize(compile::read_trace(file_)));
    return Exit::fine;
  }

 private:
  std::string file_;
};

}  // namespace

std::unique_ptr<Command> make_trace_command() { return std::make_unique<TraceCommand>(); }

}  // namespace cubinet::cli
