// One run of one program, described fully enough to be cached.
//
// An action has a scratch folder of its own, which holds its inputs and nothing else, and which
// its command calls `/cubinet-scratch/`. So actions cannot disturb each other, and a file that
// is not declared cannot be read from there behind the key's back.
#pragma once

#include <functional>
#include <memory>

#include "compile/cache/key.h"
#include "compile/cache/snapshot.h"
#include "compile/cost.h"
#include "util/process.h"

namespace cubinet::compile {

struct Contents {
  std::string bytes;
  Digest digest;  // of all in the bytes that can reach a result
};
// Null for an output that was not written.
using File = std::shared_ptr<const Contents>;
File make_file(std::string bytes);
File make_file(std::string bytes, const Digest& digest);

struct Program {
  std::string name;                // in the statistics and the trace
  std::vector<std::string> files;  // it and whatever it loads unasked, such as libdevice
  std::optional<Digest> digest;    // of those files. Without it, no result is kept
  FileTime read_at = 0;            // from before they were read
};
Program identify_program(std::string name, std::vector<std::string> files, Store& store);

struct ActionResult : Outcome {
  std::vector<File> outputs;   // in the action's order
  std::optional<Reads> reads;  // outside the scratch folder, if the action looks for them
  PortablePaths scratch;       // for an output that names the folder
  bool cached = false;
  Cost cost;

  bool is_clean() const { return ok() && out.empty() && err.empty(); }
  bool was_killed() const { return status > 128 && status <= 128 + 64; }
};

struct Action;
// Starts the program. The executor's is run_locally(), or a test's fake.
using Runner = std::function<ActionResult(const Action&)>;
// With no directory, the command runs in the scratch folder. Throws Error.
ActionResult run_locally(const Action& action);

struct Action {
  enum class Keep { nothing, success, errors_too };

  Program program;
  std::string source;  // these two name it in the trace
  std::string target;
  Invocation command;
  std::vector<std::pair<std::string, File>> inputs;
  std::vector<std::string> outputs;
  Keep keep = Keep::success;

  // The key has the program, the arguments and the inputs. These add to it, or take from it.
  std::vector<std::string> variables;                      // `NAME=value`, if the program reads it
  std::vector<std::pair<std::string, std::string>> facts;  // anything else, after its label
  std::optional<Arguments> keyed_arguments;                // if the others cannot reach the result
  // An input that the program at most copies. It is keyed only for a result that holds a copy.
  std::string copied_input;
  // Hidden in the key and in the messages, for a result that is the same in any checkout.
  PortablePaths checkout;

  // Sees a new result first. It may tidy the outputs and set `reads`, of which the entry then
  // holds a snapshot. If it returns false, the result is not kept.
  std::function<bool(ActionResult&)> review;
  // For an action that something else may run, such as sccache. It is given the usual runner.
  std::function<ActionResult(const Action&, const Runner&)> delegate;

  // For a result that other actions can make. It is called in place of the program, with a copy of
  // this action that has none of these three functions and is never kept.
  std::function<ActionResult(const Action&)> compose;

  void replace_input(const std::string& name, const File& file);
  // The one recipe, for every tool and mode. It lacks `copied_input`.
  Key key() const;
};

}  // namespace cubinet::compile
