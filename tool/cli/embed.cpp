#include "bundle/ship/embedding.h"
#include "cli/commands.h"

#include "util/outputs.h"

namespace cubinet::cli {
namespace {

class EmbedCommand : public Command {
 public:
  EmbedCommand()
      : Command("embed", "Write a source and a header that link a bundle into a program") {}

  void declare(Options& options) override {
    options.text("BUNDLE", "", bundle_, "A file that `cubinet build` wrote",
                 Options::Need::required);
    options.text("--name", "NAME", name_,
                 "Call the symbol NAME_cubinet (default: the bundle's name)");
    options.text("--source", "FILE", source_, "The source to write; it is both C and C++",
                 Options::Need::required);
    options.text("--header", "FILE", header_, "The header to write; left untouched if up to date",
                 Options::Need::required);
    options.example(
        "cubinet embed ops.cubinet --source ops.cubinet.c --header ops.cubinet.h\n"
        "c++ main.cpp ops.cubinet.c -lcubinet");
  }

  Exit run() override {
    refuse_to_overwrite({source_, header_}, {.inputs = {bundle_}});
    const formats::BundleFile bundle(bundle_);
    const bundle::Embedding embedding = bundle::embed_bundle(
        bundle, name_.empty() ? bundle::identifier_of(bundle.view().manifest().name) : name_);
    write_file_if_changed(header_, embedding.header);
    write_file(source_, embedding.source);
    return Exit::fine;
  }

 private:
  std::string bundle_;
  std::string name_;
  std::string source_;
  std::string header_;
};

}  // namespace

std::unique_ptr<Command> make_embed_command() { return std::make_unique<EmbedCommand>(); }

}  // namespace cubinet::cli
