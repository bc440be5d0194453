#include <elf.h>

#include <cstring>

#include "sample_bundle.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

template <typename T>
T load(std::string_view bytes, size_t at) {
  T value{};
  const std::string_view part = bytes.substr(at, sizeof value);
  std::memcpy(&value, part.data(), part.size());
  return value;
}

// The bundle files that can be rebuilt from a linked file by following docs/bundle-format.md.
std::vector<std::string> bundles_in_notes(const std::string& elf) {
  const auto header = load<Elf64_Ehdr>(elf, 0);
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  for (size_t i = 0; i < segments.size(); ++i)
    segments[i] = load<Elf64_Phdr>(elf, header.e_phoff + i * header.e_phentsize);
  const auto mapped = [&](uint64_t address, uint64_t size) {
    for (const Elf64_Phdr& s : segments)
      if (s.p_type == PT_LOAD && address >= s.p_vaddr && address + size <= s.p_vaddr + s.p_filesz)
        return elf.substr(address - s.p_vaddr + s.p_offset, size);
    throw std::runtime_error("a note refers to bytes that are not loaded");
  };
  const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };

  std::vector<std::string> bundles;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    for (uint64_t at = segment.p_vaddr; at < segment.p_vaddr + segment.p_filesz;) {
      const auto note = load<Elf64_Nhdr>(mapped(at, sizeof(Elf64_Nhdr)), 0);
      const std::string owner = mapped(at + sizeof note, note.n_namesz);
      const uint64_t descriptor = at + sizeof note + padded(note.n_namesz);
      at = descriptor + padded(note.n_descsz);
      if (owner != std::string_view("cubinet\0", 8) || note.n_type != 1) continue;
      const std::string head = mapped(descriptor + 8, note.n_descsz - 8);
      const uint64_t payload = descriptor + load<uint64_t>(mapped(descriptor, 8), 0);
      EXPECT_EQ(payload % 8, 0);
      bundles.push_back(head + mapped(payload, load<uint64_t>(head, 32)));
    }
  }
  return bundles;
}

class Embed : public SampleBundle {
 protected:
  Outcome embed(const std::string& file, const std::string& name) const {
    return cubinet(
        {"embed", file, "--name", name, "--source", name + ".c", "--header", name + ".cubinet.h"});
  }

  // Leaves NAME.c and NAME.cubinet.h, and returns the bundle's bytes.
  std::string embed_sample(const std::string& name, const Arguments& targets) const {
    std::string bundle = write_sample(name + ".cubinet", targets);
    EXPECT_THAT(embed(name + ".cubinet", name), ExitsWith(0));
    return bundle;
  }

  // Writes FUNCTION.c, whose function prints the named bundles as a program sees them.
  void write_printer(const std::string& function, const Arguments& names) const {
    std::string includes = "#include <stdio.h>\n";
    std::string body;
    for (const std::string& name : names) {
      includes += "#include \"" + name + ".cubinet.h\"\n";
      body += replace_all(
          "fwrite(@.head, 1, @.head_size, stdout);\n"
          "fwrite(@.payload, 1, @.payload_size, stdout);\n",
          "@", name + "_cubinet");
    }
    write(function + ".c", includes + "int " + function + "(void) {\n" + body + "return 0;\n}\n");
  }

  // No word of `command` holds a space. A warning from any stage is a failure.
  std::string compile(const std::string& command, const Arguments& more = {}) const {
    const auto words = split(command, " ");
    Arguments arguments(words.begin(), words.end());
    arguments.insert(arguments.end(), more.begin(), more.end());
    arguments.insert(arguments.end(), {"-Wall", "-Wextra", "-Wpedantic", "-I",
                                       source_path("runtime/include").string()});
    const Outcome outcome = run(arguments);
    EXPECT_THAT(outcome, ExitsWith(0)) << command;
    EXPECT_EQ(outcome.err, "") << command;
    return outcome.out;
  }

  std::string output_of(const std::string& program) const {
    return must_run({path(program)}, {{"LD_LIBRARY_PATH", path("")}});
  }
};

TEST_F(Embed, GivesTheBundleToCAndCxxUnderGccAndClang) {
  const std::string bundle = embed_sample("ops", {"sm_80", "sm_90a", "compute_80"});
  write_printer("main", {"ops"});
  for (const std::string compiler :
       {"gcc -std=c99", "g++ -x c++ -std=c++11", "clang -std=c99", "clang++ -x c++ -std=c++11"}) {
    compile(compiler + " -c ops.c");
    compile(compiler + " -c main.c");
    compile("gcc main.o ops.o -o app");
    EXPECT_TRUE(output_of("app") == bundle) << compiler;
    EXPECT_THAT(cuobjdump_targets("app"), ElementsAre("sm_80", "sm_90a", "compute_80")) << compiler;
  }
}

TEST_F(Embed, AnUnusedBundleSurvivesGarbageCollectionAndStripWithEveryLinker) {
  const std::string bundle = embed_sample("ops", {"sm_80"});
  write_printer("main", {});
  compile("gcc -c -ffunction-sections -fdata-sections main.c ops.c");
  for (const std::string linker : {"bfd", "gold", "lld"}) {
    for (const std::string kind : {"-pie", "-no-pie", "-shared"}) {
      SCOPED_TRACE(linker + " " + kind);
      compile("gcc main.o ops.o -o app -Wl,--gc-sections", {"-fuse-ld=" + linker, kind});
      must_run({"strip", "--strip-all", "app"});
      EXPECT_TRUE(bundles_in_notes(read("app")) == Arguments{bundle});
      EXPECT_THAT(cuobjdump_targets("app"), ElementsAre("sm_80"));
    }
  }
}

TEST_F(Embed, SeveralBundlesShareAProgramWithAnObjectFromNvcc) {
  const std::string first = embed_sample("first", {"sm_80"});
  const std::string second = embed_sample("second", {"sm_90a", "compute_80"});
  write_printer("main", {"first", "second"});
  compile("gcc -c main.c first.c second.c");
  for (const std::string linker : {"bfd", "gold", "lld"}) {
    SCOPED_TRACE(linker);
    compile("g++ -o app -fuse-ld=" + linker + " main.o first.o",
            {sample("sm_86.o"), "second.o", STATIC_CUDART, "-ldl", "-lrt", "-pthread"});
    EXPECT_TRUE(output_of("app") == first + second);
    EXPECT_TRUE(bundles_in_notes(read("app")) == (Arguments{first, second}));
    EXPECT_THAT(cuobjdump_targets("app"),
                UnorderedElementsAre("sm_80", "sm_86", "sm_90a", "compute_80"));
  }
}

TEST_F(Embed, SharedLibrariesKeepTheirOwnBundlesOfOneName) {
  std::string expected;
  for (const std::string target : {"sm_80", "sm_90a"}) {
    expected += embed_sample("ops", {target});
    write_printer(target, {"ops"});
    compile("gcc -shared -fPIC -Wl,-z,text ops.c", {target + ".c", "-o", "lib" + target + ".so"});
  }
  write("main.c", "int sm_80(void), sm_90a(void);\nint main(void) { sm_80(); return sm_90a(); }\n");
  compile("gcc main.c -L. -lsm_80 -lsm_90a -o app");
  EXPECT_TRUE(output_of("app") == expected);
}

TEST_F(Embed, LinksFromAnArchiveUnderLinkTimeOptimisation) {
  const std::string bundle = embed_sample("ops", {"sm_80"});
  write_printer("main", {"ops"});
  for (const auto& [compiler, link_option] : {std::pair{"gcc -flto=2", "-flto-partition=max"},
                                              {"clang -flto", "-fuse-ld=lld"},
                                              {"clang -flto=thin", "-fuse-ld=lld"}}) {
    SCOPED_TRACE(compiler);
    compile(compiler, {"-O2", "-c", "main.c", "ops.c"});
    fs::remove(path("libops.a"));
    must_run({"gcc-ar", "rcs", "libops.a", "ops.o"});
    compile(compiler, {link_option, "-O2", "-Wl,--gc-sections", "main.o", "libops.a", "-o", "app"});
    EXPECT_TRUE(output_of("app") == bundle);
    EXPECT_TRUE(bundles_in_notes(read("app")) == Arguments{bundle});
  }
}

TEST_F(Embed, OneSourceServesBothHostArchitectures) {
  const std::string bundle = embed_sample("ops", {"sm_80"});
  for (const std::string host : {"x86_64", "aarch64"}) {
    compile("clang -ffreestanding -fPIC -c ops.c --target=" + host + "-linux-gnu");
    must_run({"ld.lld", "-shared", "--gc-sections", "--strip-all", "ops.o", "-o", "libops.so"});
    EXPECT_TRUE(bundles_in_notes(read("libops.so")) == Arguments{bundle}) << host;
  }
}

TEST_F(Embed, APathIsOnlyEverData) {
  const std::string file =
      "a b\"c\\n\n*/?\?/%{0};#é\xff"
      "7/ops.cubinet";
  const std::string bundle = write_sample(file, {"sm_80"});
  ASSERT_THAT(embed(file, "ops"), ExitsWith(0));
  write_printer("main", {"ops"});
  for (const std::string compiler : {"gcc", "clang"}) {
    compile(compiler + " -std=c99 main.c ops.c -o app");
    EXPECT_TRUE(output_of("app") == bundle) << compiler;
  }
}

TEST_F(Embed, NewContentsOfTheSameSizeChangeThePreprocessedSourceAndNotTheHeader) {
  const auto preprocessed = [&](const std::string& module) {
    write_sample("ops.cubinet", {"sm_80"}, module);
    EXPECT_THAT(embed("ops.cubinet", "ops"), ExitsWith(0));
    return compile("gcc -E ops.c");
  };
  const std::string before = preprocessed("a");
  const auto header_time = fs::last_write_time(path("ops.cubinet.h"));
  EXPECT_NE(preprocessed("b"), before);
  EXPECT_EQ(preprocessed("a"), before);
  EXPECT_TRUE(fs::last_write_time(path("ops.cubinet.h")) == header_time);
}

TEST_F(Embed, TakesTheBundlesOwnNameByDefault) {
  write_sample("x", {"sm_80"});
  ASSERT_THAT(cubinet({"embed", "x", "--source", "x.c", "--header", "x.h"}), ExitsWith(0));
  EXPECT_THAT(read("x.h"), HasSubstr(" ops_cubinet;"));
}

TEST_F(Embed, RefusesANameThatIsNoIdentifier) {
  write_sample("ops.cubinet", {"sm_80"});
  for (const std::string name : {"my-ops", "2d", "a; int b", "é"}) {
    const Outcome outcome = embed("ops.cubinet", name);
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr("C identifier"));
  }
}

TEST_F(Embed, NeverOverwritesTheBundle) {
  const std::string bundle = write_sample("ops.cubinet", {"sm_80"});
  EXPECT_THAT(cubinet({"embed", "ops.cubinet", "--source", "./ops.cubinet", "--header", "ops.h"}),
              ExitsWith(2));
  EXPECT_TRUE(read("ops.cubinet") == bundle);
}

TEST_F(Embed, ACutBundleLeavesThePreviousSource) {
  const std::string bundle = embed_sample("ops", {"sm_80"});
  const std::string source = read("ops.c");
  write("ops.cubinet", bundle.substr(0, bundle.size() - 8));
  const Outcome outcome = embed("ops.cubinet", "ops");
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.err, HasSubstr("cut short"));
  EXPECT_EQ(read("ops.c"), source);
}

}  // namespace
}  // namespace cubinet::test
