// cubinet-scan: parses one CUDA source as device code, and prints a facts::View.
//
//   cubinet-scan {--parse | --preprocess} PREPROCESSOR_FLAG... SOURCE
//
// The flags define the target's macros, so targets that Clang has never heard of work.
// Only cubinet runs this program, and the two come from one release.

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Tooling/Tooling.h>
#include <link.h>

#include <algorithm>

#include "cli/scanner/describe.h"
#include "util/append.h"
#include "util/hash.h"

namespace cubinet::cli {
namespace {

// Clang's CUDA wrapper includes a header of cuRAND, which not every toolkit has.
constexpr llvm::StringRef stand_ins = "/cubinet-stand-ins";

// __CUDA_ARCH__ and its kin, and what the toolkit's libraries derive from them.
bool may_tell_the_target(llvm::StringRef macro) {
  return macro.contains("ARCH") || macro.contains("TARGET") || macro.starts_with("_CG_") ||
         macro.starts_with_insensitive("_cccl") || macro.starts_with("__cccl");
}

struct Observations {
  facts::View view;
  std::vector<clang::SourceLocation> target_tests;
  Hasher tokens;
};

class TargetTestFinder : public clang::PPCallbacks {
 public:
  TargetTestFinder(const clang::SourceManager& sources, Observations& seen)
      : sources_(sources), seen_(seen) {}

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& /*macro*/,
                    clang::SourceRange /*range*/, const clang::MacroArgs* /*arguments*/) override {
    note(name);
  }
  void Defined(const clang::Token& name, const clang::MacroDefinition& /*macro*/,
               clang::SourceRange /*range*/) override {
    note(name);
  }
  void Ifdef(clang::SourceLocation /*at*/, const clang::Token& name,
             const clang::MacroDefinition& /*macro*/) override {
    note(name);
  }
  void Ifndef(clang::SourceLocation /*at*/, const clang::Token& name,
              const clang::MacroDefinition& /*macro*/) override {
    note(name);
  }
  // `#pragma pack` changes layouts and leaves no token.
  void PragmaDirective(clang::SourceLocation at, clang::PragmaIntroducerKind /*kind*/) override {
    if (!sources_.isInSystemHeader(at)) seen_.tokens.add(sources_.getExpansionLineNumber(at));
  }
  // An undefined name in `#if` is reported to none of the above.
  void If(clang::SourceLocation at, clang::SourceRange condition,
          ConditionValueKind /*value*/) override {
    if (sources_.isInSystemHeader(at)) return;
    note(at, clang::Lexer::getSourceText(sources_.getExpansionRange(condition), sources_, {}));
  }
  void Elif(clang::SourceLocation at, clang::SourceRange condition, ConditionValueKind value,
            clang::SourceLocation /*start*/) override {
    If(at, condition, value);
  }

 private:
  void note(const clang::Token& name) {
    note(name.getLocation(), name.getIdentifierInfo()->getName());
  }
  void note(clang::SourceLocation at, llvm::StringRef text) {
    if (!may_tell_the_target(text)) return;
    const clang::SourceLocation place = sources_.getExpansionLoc(at);
    if (sources_.isInSystemHeader(place)) return;
    seen_.view.asks_for_target = true;
    if (text.contains("__CUDA_ARCH") || text.starts_with("NV_"))
      seen_.target_tests.push_back(place);
  }

  const clang::SourceManager& sources_;
  Observations& seen_;
};

class Scan : public clang::ASTFrontendAction {
 public:
  Scan(bool parse, Observations& seen) : parse_(parse), seen_(seen) {}

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<clang::ASTConsumer>();
  }

  void ExecuteAction() override {
    clang::CompilerInstance& compiler = getCompilerInstance();
    compiler.getPreprocessor().addPPCallbacks(
        std::make_unique<TargetTestFinder>(compiler.getSourceManager(), seen_));
    if (parse_) {
      ASTFrontendAction::ExecuteAction();
      if (!compiler.getDiagnostics().hasErrorOccurred())
        describe_kernels(compiler.getASTContext(), seen_.target_tests, seen_.view);
    } else {
      take_fingerprint(compiler.getPreprocessor());
    }
    seen_.view.lacks_a_file = compiler.getDiagnostics().hasFatalErrorOccurred();
    list_reads(compiler);
  }

 private:
  void take_fingerprint(clang::Preprocessor& preprocessor) {
    const clang::SourceManager& sources = preprocessor.getSourceManager();
    preprocessor.IgnorePragmas();
    preprocessor.EnterMainSourceFile();
    clang::Token token;
    for (preprocessor.Lex(token); token.isNot(clang::tok::eof); preprocessor.Lex(token)) {
      const clang::SourceLocation place = sources.getExpansionLoc(token.getLocation());
      if (!token.isAnnotation() && !sources.isInSystemHeader(place))
        seen_.tokens.add(preprocessor.getSpelling(token)).add(sources.getFileOffset(place));
    }
    seen_.view.fingerprint = seen_.tokens.finish().hex();
  }

  void list_reads(clang::CompilerInstance& compiler) {
    const clang::SourceManager& sources = compiler.getSourceManager();
    for (const auto& file : llvm::make_range(sources.fileinfo_begin(), sources.fileinfo_end()))
      if (!file.first.getName().starts_with(stand_ins))
        seen_.view.files.push_back(file.first.getName().str());
    std::ranges::sort(seen_.view.files);
    for (const auto& folder : compiler.getHeaderSearchOpts().UserEntries)
      seen_.view.search_path.push_back(folder.Path);
  }

  bool parse_;
  Observations& seen_;
};

std::vector<std::string> clang_command(llvm::ArrayRef<char*> flags) {
  const std::string resources = CUBINET_CLANG_RESOURCES;
  std::vector<std::string> command = {
      CUBINET_CLANG_PROGRAM, "-fsyntax-only", "-x", "cuda", "--cuda-device-only",
      "-resource-dir=" + resources, "-Wno-everything", "-fno-spell-checking",
      "-fno-caret-diagnostics", "-ferror-limit=0",
      // nvcc mangles names as Clang did until then.
      "-fclang-abi-compat=17",
      // Clang refuses cluster attributes below this target.
      "--cuda-gpu-arch=sm_90", "-U__CUDA_ARCH__",
      // The flags name the toolkit's headers, in whichever way it is laid out.
      "-nocudalib", "-nocudainc", "--cuda-path=" + stand_ins.str(), "-Xclang",
      "-target-sdk-version=12.0", "-isystem", resources + "/include/cuda_wrappers", "-include",
      "__clang_cuda_runtime_wrapper.h", "-include", stand_ins.str() + "/managed.h", "-idirafter",
      stand_ins.str()};
  append(command, flags);
  return command;
}

int add_library(dl_phdr_info* library, size_t /*size*/, void* names) {
  if (llvm::StringRef(library->dlpi_name).contains("libclang"))
    static_cast<std::vector<std::string>*>(names)->emplace_back(library->dlpi_name);
  return 0;
}

facts::View scan(bool parse, llvm::ArrayRef<char*> flags) {
  const auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto disk =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  disk->pushOverlay(memory);
  memory->addFile(stand_ins + "/curand_mtgp32_kernel.h", 0, llvm::MemoryBuffer::getMemBuffer(""));
  // Clang has managed variables only in HIP.
  memory->addFile(
      stand_ins + "/managed.h", 0,
      llvm::MemoryBuffer::getMemBuffer("#undef __managed__\n#define __managed__ __device__\n"));
  const auto files =
      llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), disk);

  Observations seen;
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  clang::DiagnosticOptions options;
  options.ShowCarets = 0;
  clang::TextDiagnosticPrinter printer(stream, options);
  clang::tooling::ToolInvocation invocation(clang_command(flags),
                                            std::make_unique<Scan>(parse, seen), files.get());
  invocation.setDiagnosticConsumer(&printer);
  if (!invocation.run() || printer.getNumErrors() > 0)
    seen.view.errors = messages.empty() ? "Clang gave no reason" : messages;
  dl_iterate_phdr(add_library, &seen.view.libraries);
  return std::move(seen.view);
}

}  // namespace
}  // namespace cubinet::cli

int main(int argc, char** argv) {
  const llvm::ArrayRef<char*> arguments(argv, argc);
  const llvm::StringRef mode = argc > 1 ? arguments[1] : "";
  if (mode == "--version") {
    llvm::outs() << "cubinet-scan " CUBINET_VERSION "\n";
    return 0;
  }
  if (argc < 3 || (mode != "--parse" && mode != "--preprocess")) {
    const bool asked = mode == "--help" || mode == "-h";
    (asked ? llvm::outs() : llvm::errs())
        << "cubinet-scan is a part of `cubinet build --scan`; run that instead.\n\n"
           "Example:\n  cubinet build cubinet.toml --scan\n";
    return asked ? 0 : 2;
  }
  llvm::outs() << cubinet::bundle::facts::write_view(
      cubinet::cli::scan(mode == "--parse", arguments.drop_front(2)));
  return 0;
}
