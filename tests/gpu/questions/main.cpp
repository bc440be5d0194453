// Asks the driver the kit's questions, or with the argument `machine` describes it and its GPUs.
// Exits with 0 if each question was answered or skipped, 1 if one could not be asked, and 2 if
// nothing ran.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "questions/machine.h"
#include "questions/questions.h"

namespace cubinet::kit {
namespace {

void describe_machine(const Selection& selection) {
  report(selection, describe_driver());
  const Findings devices = describe_devices();
  report(selection, devices);
  std::printf("The %s is for CUDA level %d.\n", is_simulated() ? "SIMULATED driver" : "driver",
              cuda_level());
  for (int device = 0; device < std::ssize(devices["devices"]); ++device)
    std::printf("GPU %d: %s, sm_%d\n", device, name_of(device).c_str(), sm_of(device));
}

// An answer must not depend on the user's settings, or on what an earlier run left in the JIT
// cache.
void clear_driver_variables() {
  for (const char* name : {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT", "CUDA_DISABLE_PTX_JIT",
                           "CUDA_DISABLE_JIT", "CUDA_MODULE_DATA_LOADING"})
    unsetenv(name);
  setenv("CUDA_MODULE_LOADING", "LAZY", 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
}

void report_answer(const Selection& selection, const Question& question, const Findings& answer,
                   const Findings& why) {
  const Findings entry = {{"question", question.text}, {"answer", answer}, {"why", why}};
  report(selection, {{"answers", {{question.id, entry}}}});
}

bool ask_here(const Selection& selection, const Question& question) {
  const auto unsettled = [&](const char* verdict, const char* why) {
    report_answer(selection, question, nullptr, why);
    std::printf("  %s  %s: %s\n", verdict, question.id, why);
  };
  try {
    const Answer answer = question.ask();
    report_answer(selection, question, answer, nullptr);
    std::printf("  pass  %s: %s\n", question.id, answer.c_str());
    return true;
  } catch (const Skipped& why) {
    unsettled("skip", why.what());
    return true;
  } catch (const std::exception& error) {
    unsettled("FAIL", error.what());
    return false;
  }
}

// The driver reads its variables once, and some questions may crash it.
bool ask_in_child(const Selection& selection, const Question& question) {
  report_answer(selection, question, nullptr, "the process that asked it did not finish");
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child == 0) std::exit(ask_here(selection, question) ? 0 : 1);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status))
    std::printf("  FAIL  %s: %s\n", question.id, strsignal(WTERMSIG(status)));
  return status == 0;
}

bool ask_all(Selection& selection) {
  clear_driver_variables();
  bool all_asked = true;
  for (const Question& question : questions())
    if (selection.offer(question.id)) all_asked &= ask_in_child(selection, question);
  return all_asked;
}

}  // namespace
}  // namespace cubinet::kit

int main(int argc, char** argv) try {
  using namespace cubinet::kit;
  Selection selection(argc, argv);
  set_samples_folder(std::filesystem::path(argv[0]).replace_filename("samples"));
  bool passed = true;
  if (selection.arguments().empty())
    passed = ask_all(selection);
  else if (selection.arguments() != std::vector<std::string>{"machine"})
    throw std::invalid_argument("usage: questions [machine] [--list | --step NAME]");
  else if (selection.offer("machine"))
    describe_machine(selection);
  selection.expect_found();
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 2;
}
