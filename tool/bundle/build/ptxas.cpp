#include "bundle/build/ptxas.h"

#include "toolkit/command.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {

compile::ActionResult Ptxas::assemble(std::string ptx, const Target& target,
                                      const Arguments& options) const {
  const std::string program = toolkit.bin / "ptxas";
  const std::string name = to_string(target.as(ImageKind::cubin));
  Arguments command{program, "-arch=" + name, "-m64"};
  append(command, options);
  append(command, {"fallback.ptx", "-o", "fallback.cubin"});
  return executor.run(
      {.program = compile::identify_program("ptxas", {program}, executor.store()),
       .source = source,
       .target = name,
       .command = {command},
       .inputs = {{"fallback.ptx", compile::make_file(std::move(ptx))}},
       .outputs = {"fallback.cubin"},
       .keep = compile::Action::Keep::errors_too,
       .variables = toolkit::compiler_variables(),
       .review = [](const Outcome& outcome) { return outcome.ok() || is_refusal(outcome); }});
}

bool is_refusal(const Outcome& ptxas) {
  constexpr int refused = 255;
  return ptxas.status == refused && !contains(ptxas.err, "fallback.cubin") &&
         !contains(ptxas.err, "Memory allocation");
}

}  // namespace cubinet::bundle
