#include "bundle/ship/embedding.h"
#include "cli/commands.h"
#include "util/outputs.h"

namespace cubinet::cli {

Exit run_embed(CommandLine& line) {
  std::string file;
  std::string name;
  std::string source;
  std::string header;
  line.text("BUNDLE", "", file, "A file that `cubinet build` wrote", Need::required);
  line.text("--name", "NAME", name, "Call the symbol NAME_cubinet (default: the bundle's name)");
  line.text("--source", "FILE", source, "The source to write; it is both C and C++",
            Need::required);
  line.text("--header", "FILE", header, "The header to write; left untouched if up to date",
            Need::required);
  line.parse(
      "cubinet embed ops.cubinet --source ops.cubinet.c --header ops.cubinet.h\n"
      "c++ main.cpp ops.cubinet.c -lcubinet");

  refuse_to_overwrite({source, header}, {.inputs = {file}});
  const formats::BundleFile bundle(file);
  const bundle::Embedding embedding = bundle::embed_bundle(
      bundle, name.empty() ? bundle::identifier_of(bundle.manifest().name) : name);
  write_file_if_changed(header, embedding.header);
  write_file(source, embedding.source);
  return Exit::fine;
}

}  // namespace cubinet::cli
