// Writes FOLDER/PARSER/NAME: small, sound inputs that the real toolkits made from our sources.
#include <fmt/core.h>

#include "bundle/ship/embedding.h"
#include "compile/kernels/ptx_pieces.h"
#include "compile/slice/tokens.h"
#include "fleet/cmake/note_header.h"
#include "formats/bundle/writer.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "fuzz/entry_points.h"
#include "harness/workspace.h"
#include "toolkit/dryrun.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

constexpr size_t largest_seed = size_t{64} * 1024;

fs::path sample(const std::string& name) { return built_path("tests/audit/samples/" + name); }

std::string single_fatbin(const formats::FatbinEntry& entry) {
  std::string fatbin(formats::fatbin_signature);
  fatbin.resize(formats::fatbin_header_size);
  store_little_endian(&fatbin[formats::fatbin_signature.size()], entry.bytes.size());
  return fatbin.append(entry.bytes.view());
}

// Runs of whole declarations, a few kilobytes each.
std::vector<std::string> pieces_of(std::string_view preprocessed) {
  const compile::TokenizedSource source = compile::tokenize(preprocessed);
  std::vector<std::string> pieces;
  for (uint32_t token = 0, start = 0, depth = 0; source[token] != compile::word::end; ++token) {
    if (source[token] == '{') ++depth;
    if (source[token] == '}') --depth;
    const uint32_t end = source.tokens[token].offset + 1;
    const bool ends = source[token] == ';' || (source[token] == '}' && source[token + 1] != ';');
    if (depth != 0 || !ends || end - source.tokens[start].offset < 2000) continue;
    const uint32_t begin = source.tokens[start].offset;
    pieces.push_back(fmt::format("# 1 {} 3\n{}\n", source.origin_of(start).quoted_file,
                                 preprocessed.substr(begin, end - begin)));
    start = token + 1;
  }
  return pieces;
}

// A fuzzer can edit JSON, but not an LZ4 block of it.
std::string with_plain_manifest(const BundleView& bundle) {
  namespace format = bundle_format;
  std::string bytes(bundle.head().bytes.substr(0, format::header_size));
  bytes += bundle.head().manifest_json;
  bytes.resize(formats::align_up(bytes.size(), format::alignment), ' ');
  store_little_endian<uint64_t>(&bytes[format::text_size_at], 0);
  store_little_endian<uint64_t>(&bytes[format::manifest_size_at],
                                bytes.size() - format::header_size);
  store_little_endian(&bytes[format::checksum_at], checksum(bytes.substr(format::version_at)));
  return bytes.append(bundle.payload());
}

class SeedMaker {
 public:
  explicit SeedMaker(fs::path folder) : folder_(std::move(folder)) {}

  void images() const {
    for (const fs::path& path : list_folder(sample(""))) {
      if (path.extension() != ".fatbin") continue;
      const std::string bytes = read_file(path);
      add("fatbin", path.stem(), bytes);
      for (const formats::FatbinEntry& entry : formats::read_fatbin(bytes).entries) {
        const Target& target = entry.traits.target;
        const std::string name = path.stem().string() + '.' + to_string(target);
        add(to_string(target.kind), name, formats::expand(entry));
        if (entry.traits.compression != Compression::none)
          add("fatbin", name, single_fatbin(entry));
      }
    }
  }

  void bundles() const {
    for (const std::string name : {"plain", "resources_12.0", "resources_13.0"})
      for (const Storage storage : {Storage::standard, Storage::compact})
        add("bundle", fmt::format("{}.{}", name, to_string(storage)),
            with_plain_manifest(formats::BundleFile(make_bundle(name, storage)).view()));
    add("bundle", "plain.compact-lz4", read_file(make_bundle("plain", Storage::compact)));
  }

  void elf_files() const {
    for (const char* name : {"plain.o", "lto.o", "relocatable.o", "lookalikes.o", "tiles.o",
                             "hidden_75.o", "same-major.so"})
      add("elf", name, read_file(sample(name)));
    add_output("elf", "objects.a", {"ar", "rcsD", "objects.a", sample("plain.o"), sample("lto.o")});
    write_file(scratch_ / "dll.s", fmt::format(".section .nv_fatb,\"dr\"\n.incbin \"{}\"\n"
                                               ".data\n.quad __imp_cudaMalloc\n.incbin \"{}\"\n",
                                               sample("plain.fatbin"), sample("plain.ptx")));
    write_file(scratch_ / "cudart.def", "LIBRARY cudart64_12.dll\nEXPORTS\ncudaMalloc\n");
    must_run({"clang", "--target=x86_64-pc-windows-msvc", "-c", "dll.s", "-o", "dll.obj"});
    must_run({"lld-link", "/def:cudart.def", "/out:cudart.lib", "/machine:x64"});
    add_output("elf", "dll.dll", {"lld-link", "/dll", "/noentry", "dll.obj", "cudart.lib"});

    for (const Storage storage : {Storage::standard, Storage::compact}) {
      const formats::BundleFile bundle(make_bundle("plain", storage));
      const std::string name(to_string(storage));
      write_file(scratch_ / "embed.c", bundle::embed_bundle(bundle, "ops").source);
      add_output("elf", name + ".o",
                 {"cc", "-fPIC", "-I", source_path("runtime/include"), "-c", "embed.c", "-o",
                  name + ".o"});
      add_output("elf", name + ".so", {"cc", "-shared", name + ".o", "-o", name + ".so"});
    }

    const Target hopper{ImageKind::cubin, 90};
    const Variant variant{.requirement = hopper, .images = {{.traits = {hopper}}}};
    write_file(scratch_ / "note.h",
               fleet::note_header({.modules = {{"plain", true, {variant}}}}, true));
    add_output("elf", "declared.o",
               {nvcc(), "-dc", "-arch=sm_90", "-Xcompiler=-fPIC", "-include", "note.h",
                source_path("tests/data/verdicts/plain.cu"), "-o", "declared.o"});
    add_output(
        "elf", "declared.so",
        {nvcc(), "-shared", "-cudart=shared", "-arch=sm_90", "declared.o", "-o", "declared.so"});
  }

  // After elf_files(), whose outputs it takes.
  void binaries_to_prune() const {
    for (const char* name : {"objects.a", "standard.o", "standard.so", "compact.so", "declared.so"})
      add("rewriter", name, read_file(scratch_ / name));
    add("rewriter", "concat", read_file(sample("concat_ptx.fatbin")));
    const std::string source = source_path("tests/data/verdicts/plain.cu");
    must_run({nvcc("12.9"), "-fatbin", "-gencode=arch=compute_75,code=sm_90", source, "-o", "new"});
    must_run({nvcc("12.9"), "-c", "-Xcompiler=-fPIC", "-arch=compute_75", source, "-o", "ptx.o"});
    const std::vector<Arguments> links{
        {"-shared", "-Wl,-z,noseparate-code,-z,pack-relative-relocs"},
        {"-shared", "-fuse-ld=gold"},
        {"-no-pie", "-fuse-ld=lld"},
        {"-r"}};
    for (const std::string& object : {sample("general.o").string(), std::string("ptx.o")}) {
      for (Arguments command : links) {
        const std::string name = fs::path(object).stem().string() + command.back();
        command.insert(command.begin(),
                       {"cc", object, "-Wl,--unresolved-symbols=ignore-all", "-o", "linked"});
        must_run(command);
        add("rewriter", name,
            join({read_file(scratch_ / "linked"), read_file(scratch_ / "new")},
                 fuzz::splicer_marker));
      }
    }
  }

  void plans() const {
    const std::vector<Arguments> commands{
        {"-c", "a.cu", "-arch=sm_80", "-MD", "-MF", "a.d", "-MT", "a.o", "-O3", "-DA=a b"},
        {"-fatbin", "a.cu", "-gencode=arch=compute_90a,code=sm_90a", "-lineinfo", "-o", "b"},
        {"-dc", "a.cu", "-arch=sm_75", "-G", "-Xcompiler", "-fPIC,-Wall", "-optf", "options"},
        {"--ptx", "a.cu", "-t2", "-ccbin", "g++", "-Iinclude", "-MMD", "-MP"}};
    for (const char* toolkit : {"12.0", "12.9", "13.2", "13.5"}) {
      for (const Arguments& arguments : commands) {
        const toolkit::NvccCall job{nvcc(toolkit), arguments, PLAN_FOLDER};
        const std::string dryrun =
            toolkit::run_dryrun(job, toolkit::read_nvcc_command(arguments, job.directory));
        add("plan", toolkit + arguments[0], shell_quote(arguments) + '\n' + dryrun);
      }
    }
  }

  void preprocessed_sources() const {
    const std::string source = source_path("tests/data/fast/indirect.cu");
    const std::string text = must_run({nvcc(), "-E", "-std=c++20", source});
    const std::string own = text.substr(text.rfind("\n#", text.rfind('"' + source + "\" 2")));
    const std::vector<std::string> pieces = pieces_of(text);
    add("slicer", "own", own);
    // The second half is mostly the C++ library, whose declarations vary the most.
    for (size_t i = 0; i < pieces.size(); i += i < pieces.size() / 2 ? 16 : 4)
      if (pieces[i].size() < 8000) add("slicer", std::to_string(i), pieces[i] + own);
#define CUBINET_QUOTE(name, spelling) "\"" spelling "\"\n"
    write_file(folder_ / "slicer.dict", CUBINET_WORDS(CUBINET_QUOTE));
#undef CUBINET_QUOTE

    add("plan", "markers", text.substr(0, 2000) + "\n\t.file\t1 \"/top/a.cu\"\n");
    add("plan", "depfile", must_run({nvcc(), "-MM", "-MP", source}).substr(0, 2000));
  }

  void macro_dump() const {
    const std::string source =
        "// One\n#define A 1\n#include \"a.h\"\n#if A\n#include \\\n\"a.h\" /* two */\n#endif\n"
        "auto text = R\"x(#)x\" B;\n";
    write_file(scratch_ / "a.h",
               "#undef C\n#define C defined(A)\n#define B \"b\"\nf(1'0, R\"(\n)\");\n");
    write_file(scratch_ / "a.cpp", source);
    add("plan", "macros",
        source + '\f' + must_run({"g++", "-E", "-dD", "-undef", "-include", "a.h", "a.cpp"}));
  }

  void splices() const {
    write_file(scratch_ / "k.cu", R"(
      __device__ float table[2] = {1};
      __constant__ float scale;
      __device__ __noinline__ float twice(float x) { return x + x; }
      extern "C" __global__ void edited(float* p) { *p = EDIT; }
      extern "C" __global__ void other(void** p) { *p = &table[int(twice(scale))]; })");
    const auto ptx_with = [&](const std::string& edit, const char* flag) {
      must_run({nvcc("12.4"), "-ptx", "-arch=sm_80", flag, "-DEDIT=" + edit, "k.cu"});
      return read_file(scratch_ / "k.ptx");
    };
    const auto assemble = [&](const char* toolkit, const std::string& ptx, Arguments flags) {
      write_file(scratch_ / "k.ptx", ptx);
      flags.insert(flags.begin(),
                   {nvcc(toolkit).parent_path() / "ptxas", "k.ptx", "-o", "k.cubin"});
      must_run(flags);
      return read_file(scratch_ / "k.cubin");
    };
    const std::string before = ptx_with("scale", "-O2");
    const std::string after = ptx_with("1 / scale", "-O2");
    add("splicer", "ptx", join({before, after}, fuzz::splicer_marker));

    const compile::PtxPieces pieces = compile::cut_pieces(before, after);
    for (const char* toolkit : {"12.9", "13.5"}) {
      for (const std::string target : {"sm_80", "sm_120"}) {
        std::vector<std::string> cubins;
        for (const std::string& ptx : {before, pieces.old_piece, pieces.new_piece})
          cubins.push_back(assemble(toolkit, ptx, {"-arch", target}));
        add("splicer", toolkit + target, join(cubins, fuzz::splicer_marker));
      }
    }
    const std::string cubin =
        assemble("13.0", ptx_with("1", "-lineinfo"), {"-arch=sm_80", "-lineinfo"});
    add("splicer", "lines", formats::Elf(cubin).find_section(".debug_line")->bytes.view());
  }

  void bitcode() const {
    write_file(scratch_ / "k.ii", R"(
      extern "C" __attribute__((device)) int printf(const char*, ...);
      extern "C" __attribute__((device)) float __nv_sinf(float);
      __attribute__((constant)) int scale[2] = {1};
      __attribute__((device, noinline)) int twice(int x) { return x ? x + x : scale[x]; }
      __attribute__((global)) void a(int* p) { printf(__func__, twice(*p)); asm("membar.gl;"); }
      __attribute__((global)) void b(float* p) {
        __attribute__((shared)) float s[8];
        for (int i = 0; i < *p; ++i) p[i] = s[i] = __nv_sinf(s[1]);
      })");
    for (const auto& [toolkit, target] : {std::pair("12.9", "compute_80"),
                                          {"12.9", "compute_120"},
                                          {"13.5", "compute_90"},
                                          {"13.5", "compute_120"}}) {
      const fs::path cicc = nvcc(toolkit).parent_path() / "../nvvm/bin/cicc";
      must_run(
          {cicc, "-lgenfe", "--emit-llvm-bc", "--nv_arch", target, "--m64", "k.ii", "-o", "k.bc"});
      must_run({cicc, "-libnvvm", std::string("-arch=") + target, "k.bc", "-o", "k.ptx"});
      add("bitcode", std::string(toolkit) + target,
          join({read_file(scratch_ / "k.bc"), read_file(scratch_ / "k.ptx")},
               fuzz::splicer_marker));
    }
  }

  void fleets() const {
    for (const fs::path folder : {"kernels", "examples/gemm", "tests/runtime/kernels"})
      add("architectures", folder.begin()->string(), read_file(source_path(folder / "fleet.toml")));
    add("architectures", "nodes", read_file(source_path("tests/data/nodes.json")));
    add("architectures", "nvcc", must_run({nvcc(), "--list-gpu-code", "--list-gpu-arch"}));
    int number = 0;
    for (const char* text :
         {"75-real;80;90a-real;100f-virtual", "all-major", "7.5 8.0;9.0a+PTX Hopper Volta+Tegra",
          "-gencode arch=compute_80,code=[sm_86,compute_80] -arch=compute_90 -code=sm_90",
          "Site A\nname, compute_cap, driver_version, memory.total\nGB10, 12.1, 580.142, [N/A]\n",
          "\xef\xbb\xbfsep=;\r\nName;Compute Cap;Driver\r\n\"Tesla T4\";7,5;535\r\n",
          "9.0, 0, 81559 MiB, NVIDIA H100, R570\nGeForce RTX 4090\n",
          "[pools]\na = {gpu = 9.0, driver = 570.10, memory = '80 GiB', slurm_features = ['a']}"})
      add("architectures", std::to_string(++number), text);
  }

 private:
  void add(std::string_view parser, const std::string& name, std::string_view bytes) const {
    if (bytes.size() <= largest_seed)
      write_file(folder_ / parser / name, bytes, AtomicFile::Durability::quick);
  }

  std::string must_run(const Arguments& arguments) const {
    Outcome outcome = run({arguments, {}, scratch_.path()});
    if (!outcome.ok()) throw std::runtime_error(shell_quote(arguments) + ": " + outcome.err);
    return std::move(outcome.out);
  }

  void add_output(std::string_view parser, const std::string& name, const Arguments& make) const {
    must_run(make);
    add(parser, name, read_file(scratch_ / name));
  }

  // A variant for each image of the sample.
  fs::path make_bundle(const std::string& name, Storage storage) const {
    const std::string bytes = read_file(sample(name + ".fatbin"));
    Manifest manifest{
        "ops", {{"training", 80, "580.65.06"}}, {{.name = name, .optional = true}}, storage};
    std::vector<std::string> fatbins;
    Image image;
    for (const formats::FatbinEntry& entry : formats::read_fatbin(bytes).entries) {
      image.traits = entry.traits;
      if (const std::string expanded = formats::expand(entry); formats::is_cubin(expanded)) {
        const formats::Cubin cubin(expanded);
        image.traits.toolkit = cubin.toolkit();
        image.kernels = cubin.kernels();
        image.kernels.at(0).launch = {{128, 1, 1}, {}, {64, 64, 1}, 60000};
        image.variables = cubin.variables();
      }
      manifest.modules[0].variants.push_back(
          {name + ".cu", entry.traits.target.as(ImageKind::cubin), "13.0.88", {"-O3"}, {image}});
      fatbins.push_back(single_fatbin(entry));
    }
    formats::write_bundle(scratch_ / name, manifest, {fatbins.begin(), fatbins.end()});
    return scratch_ / name;
  }

  fs::path folder_;
  TemporaryDirectory scratch_;
};

}  // namespace
}  // namespace cubinet::test

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: make_seeds FOLDER");
  const cubinet::test::SeedMaker maker(argv[1]);
  maker.images();
  maker.bundles();
  maker.elf_files();
  maker.binaries_to_prune();
  maker.plans();
  maker.preprocessed_sources();
  maker.macro_dump();
  maker.splices();
  maker.bitcode();
  maker.fleets();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
