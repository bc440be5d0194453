// The runtime's start-up check, in a program that cubinet_target built, on the simulated driver.
#include "core/declaration.h"
#include "cuda_project.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// probe DEVICE SOURCE LIBRARY...: an empty SOURCE asks about the process.
constexpr std::string_view probe = R"(#include <cubinet/cubinet.h>
#include <dlfcn.h>
#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  for (int i = 3; i < argc; ++i)
    if (!dlopen(argv[i], RTLD_NOW)) return 1;
  cubinet_verdict verdict;
  const char* why;
  const cubinet_status status =
      *argv[2] ? cubinet_check_source(nullptr, argv[2], atoi(argv[1]), &verdict, &why)
               : cubinet_check_process(atoi(argv[1]), &verdict, &why);
  const char* names[] = {"", "native", "jit", "unknown", "partial", "", "fails"};
  printf("%s %s\n%s\n", cubinet_status_name(status), names[verdict / 10], why);
})";

class Startup : public CudaProject {
 protected:
  std::string ask(const Environment& machine, const Arguments& libraries,
                  const std::string& source_name = "", int device = -1) const {
    Arguments command = {built("probe"), std::to_string(device), source_name};
    for (const std::string& name : libraries) command.push_back(built("lib" + name + ".so"));
    return must_run(command, machine);
  }

  void expect_answers_about_the_process() const;
  void expect_answers_about_sources() const;
  void expect_unknown_when_unsure() const;
};

void Startup::expect_answers_about_the_process() const {
  EXPECT_THAT(ask(on_simulator("8.0"), {"ops"}), StartsWith("CUBINET_OK native"));
  EXPECT_THAT(ask(on_simulator("12.0"), {"ops"}), StartsWith("CUBINET_OK jit"));
  EXPECT_THAT(ask(on_simulator("7.5=T4"), {"ops"}),
              AllOf(StartsWith("CUBINET_ERROR_NO_IMAGE fails\nGPU 0 (T4, sm_75)"),
                    HasSubstr("target `ops`: sm_80 machine code runs only on"),
                    HasSubstr("help: add sm_75 to the target's fleet")));
  EXPECT_THAT(ask(on_simulator("12.0", "13000"), {"ops"}),
              AllOf(StartsWith("CUBINET_ERROR_PTX_TOO_NEW"), HasSubstr("install driver 595")));
  EXPECT_THAT(ask(on_simulator("8.0", "12040"), {"ops"}),
              StartsWith("CUBINET_ERROR_IMAGE_TOO_NEW"));
  EXPECT_THAT(ask(on_simulator(""), {"ops"}), StartsWith("CUBINET_ERROR_NO_DEVICE fails"));

  // One GPU that runs the program is enough, and so is one part that runs.
  EXPECT_THAT(ask(on_simulator("7.5,8.0"), {"ops"}),
              AllOf(StartsWith("CUBINET_OK native"), HasSubstr("cannot run")));
  EXPECT_THAT(ask(on_simulator("7.5,8.0"), {"ops"}, "", 0), StartsWith("CUBINET_ERROR_NO_IMAGE"));
  EXPECT_THAT(ask(on_simulator("8.0"), {"ops"}, "", 1), StartsWith("CUBINET_ERROR_INVALID_ARG"));
  EXPECT_THAT(ask(on_simulator("7.5"), {"ops", "bundled"}), StartsWith("CUBINET_OK partial"));
  EXPECT_THAT(ask(on_simulator("8.0"), {"bundled"}), HasSubstr("`k` of bundle `turing`: sm_75"));
}

void Startup::expect_answers_about_sources() const {
  const Environment machine = on_simulator("8.0,9.0,10.0");
  EXPECT_THAT(ask(machine, {"ops"}, "hopper.cu", 0),
              AllOf(StartsWith("CUBINET_ERROR_DECLARED_GAP"), HasSubstr("requires sm_90a")));
  EXPECT_THAT(ask(machine, {"ops"}, "hopper.cu", 1), StartsWith("CUBINET_OK native"));
  EXPECT_THAT(ask(machine, {"ops"}, "blackwell.cu", 2),
              AllOf(StartsWith("CUBINET_ERROR_NO_IMAGE"), HasSubstr("was not built")));
  EXPECT_THAT(ask(machine, {"ops"}, "opper.cu", 1), StartsWith("CUBINET_ERROR_NOT_FOUND"));
  EXPECT_THAT(ask(machine, {"ops", "unplanned"}, "blackwell.cu", 2),
              StartsWith("CUBINET_ERROR_AMBIGUOUS"));
}

void Startup::expect_unknown_when_unsure() const {
  EXPECT_THAT(ask(on_simulator(""), {}), StartsWith("CUBINET_OK unknown"));
  EXPECT_THAT(ask(on_simulator("7.5"), {"unplanned"}),
              AllOf(StartsWith("CUBINET_OK unknown"), HasSubstr("not those that were planned")));
  // A device link keeps no PTX, but neither can it make code for an older driver.
  EXPECT_THAT(ask(on_simulator("8.0"), {"linked"}), StartsWith("CUBINET_OK native"));
  EXPECT_THAT(ask(on_simulator("9.0"), {"linked"}), StartsWith("CUBINET_OK unknown"));
  EXPECT_THAT(ask(on_simulator("8.0", "12040"), {"linked"}), HasSubstr("TOO_NEW fails"));

  std::string library = read_file(built("libops.so"));
  for (size_t at = 0; (at = library.find(R"({"name":"ops","pools")", at + 1)) != std::string::npos;)
    ++library[at - declaration_format::manifest_at + declaration_format::version_at];
  write(built("liblater.so"), library);
  EXPECT_THAT(ask(on_simulator("7.5"), {"later"}), StartsWith("CUBINET_OK unknown"));
  EXPECT_THAT(ask(on_simulator("7.5"), {"later"}, "hopper.cu"), StartsWith("CUBINET_OK unknown"));
  // The audit errs the other way.
  EXPECT_THAT(cubinet({"check", built("libops.so"), "--gpu=A100"}), ExitsWith(0));
  EXPECT_THAT(cubinet({"check", built("liblater.so"), "--gpu=A100"}), ExitsWith(1));
}

TEST_F(Startup, GivesTheDiagnosisAndNeverStopsAProgramThatWouldWork) {
  write(source("probe.cpp"), probe);
  write(source("empty.cpp"), "");
  ASSERT_THAT(configure_with(R"(
    add_link_options(-s LINKER:--gc-sections)
    add_executable(probe probe.cpp)
    target_link_libraries(probe PRIVATE cubinet::runtime)

    add_library(ops SHARED k.cu)
    cubinet_target(ops FLEET fleet.toml)
    cubinet_sources(ops SOURCES hopper.cu REQUIRES sm_90a)
    cubinet_sources(ops SOURCES blackwell.cu REQUIRES sm_100f)

    add_library(unplanned SHARED k.cu)
    target_compile_options(unplanned PRIVATE -gencode=arch=compute_75,code=sm_75)
    cubinet_target(unplanned ARCHITECTURES 80-real)
    cubinet_sources(unplanned SOURCES blackwell.cu REQUIRES sm_100f)

    add_library(linked SHARED k.cu)
    set_property(TARGET linked PROPERTY CUDA_SEPARABLE_COMPILATION ON)
    cubinet_target(linked ARCHITECTURES 80)

    cubinet_add_bundle(turing ARCHITECTURES 75-real SOURCES k.cu)
    add_library(bundled SHARED empty.cpp)
    target_link_libraries(bundled PRIVATE turing))"),
              ExitsWith(0));
  ASSERT_THAT(build(), ExitsWith(0));
  expect_answers_about_the_process();
  expect_answers_about_sources();
  expect_unknown_when_unsure();
}

}  // namespace
}  // namespace cubinet::test
