// What host code needs, and what it says about kernels.
#include "audit/environment.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Host : public Environments {
 protected:
  void SetUp() override { copy("plain.fatbin", "env/k.fatbin"); }

  // Of the first library that the file needs.
  std::string resolution(const std::string& input, const std::string& name) const {
    const JsonValue report = check_json({input, "--gpu", "A100"});
    for (const JsonValue& file : report["files"].items()) {
      if (!file["path"].text().ends_with(name)) continue;
      const JsonValue& needed = file["libraries"].items().at(0);
      const std::string& state = needed["state"].text();
      return state == "outside" || state == "missing" ? state : state + ' ' + needed["path"].text();
    }
    return "no such file";
  }

  void make_dll(const std::string& name, const std::string& section,
                const std::string& code) const {
    write("dll.s",
          fmt::format(".section {},\"dr\"\n.incbin \"{}\"\n.data\n.quad __imp_cudaMalloc\n",
                      section, sample(code)));
    write("cudart.def", "LIBRARY cudart64_12.dll\nEXPORTS\ncudaMalloc\n");
    must_run({"clang", "--target=x86_64-pc-windows-msvc", "-c", "dll.s", "-o", "dll.obj"});
    must_run({"lld-link", "/def:cudart.def", "/out:cudart.lib", "/machine:x64"});
    must_run({"lld-link", "/dll", "/noentry", "/out:" + name, "dll.obj", "cudart.lib"});
  }
};

TEST_F(Host, CubinetIsNotTakenForTheRuntimeThatItLooksFor) {
  for (const std::string program : {"bin/cubinet", "bin/cubinet-audit"})
    EXPECT_THAT(check({built_path(program), "--gpu=T4@535"}).err, HasSubstr("found no CUDA code"));
}

TEST_F(Host, AStrippedStaticRuntimeNeedsTheDriverOfItsMajorVersion) {
  for (const auto& [toolkit, on_535] : {std::pair("12.0", "native"),
                                        {"12.9", "native"},
                                        {"13.0", "partial"},
                                        {"13.5", "partial"}}) {
    copy(fmt::format("runtime_{}.lib", toolkit), "env/liballoc.so");
    EXPECT_EQ(verdict("env", "A100@535"), on_535) << toolkit;
    EXPECT_EQ(verdict("env", "A100@580"), "native") << toolkit;
  }
  EXPECT_THAT(check({"env", "--gpu", "A100@535", "--allow", "partial"}).out,
              AllOf(HasSubstr("error[CB0203]: `liballoc.so` cannot run"),
                    HasSubstr("the CUDA 13 runtime linked in")));
  EXPECT_THAT(check({"env", "--gpu", "A100"}).out, HasSubstr("needs 580"));
  EXPECT_THAT(check({sample("newer-major-toolkit.so"), "--gpu=A100@535", "--accept=scale"}),
              ExitsWith(1));
}

TEST_F(Host, AUserOfNvrtcIsNamedAndJudgedByItsVersion) {
  provide("libnvrtc.so.13", {"nvrtcCompileProgram"});
  call("env/libplugin.so", {"nvrtcCompileProgram"}, {"libnvrtc.so.13"});
  EXPECT_THAT(errors({"env", "--gpu", "A100@535"}), ElementsAre(HasSubstr("needs driver 580")));
  EXPECT_THAT(check({"env", "--gpu", "A100@580"}).out,
              AllOf(HasSubstr("compiled by `libplugin.so` with NVRTC"), HasSubstr("Passed")));
  EXPECT_THAT(errors({"env/libplugin.so", "--gpu", "V100"}),
              ElementsAre(HasSubstr("dropped Volta")));
  // Without any kernel it can fail, but not pass.
  EXPECT_THAT(check({"env/libplugin.so", "--gpu", "A100@580"}), ExitsWith(2));

  write("open.c", R"(const char *library = "libnvrtc.so.13", *entry = "nvrtcCompileProgram";)");
  link("env/libplugin.so", {}, {"open.c"});
  EXPECT_THAT(check({"env", "--gpu", "A100@535"}).out, HasSubstr("it opens NVRTC 13"));
}

TEST_F(Host, ALibraryFromALaterCudaThanIsKnownIsUnknownOnALaterDriver) {
  provide("libcudart.so.14");
  call("env/ext.so", {}, {"libcudart.so.14"});
  EXPECT_EQ(verdict("env", "A100@580"), "partial");
  EXPECT_EQ(verdict("env", "A100@700"), "unknown");
}

TEST_F(Host, ALibraryIsAsNewAsThoseThatItNeeds) {
  provide("libcudart.so.13");
  provide("env/libcudnn.so.9", {}, {"libcudart.so.13"});
  call("env/ext.so", {}, {"env/libcudnn.so.9"});
  EXPECT_THAT(check({"env", "--gpu", "A100@535", "--all"}).out,
              HasSubstr("it needs `libcudnn.so.9`, which is built for CUDA 13"));
}

TEST_F(Host, AnotherMajorVersionIsAnErrorAndNoneAtAllIsLeftToTheMachine) {
  provide("libcudart.so.13");
  call("env/ext.so", {}, {"libcudart.so.13"});
  EXPECT_EQ(resolution("env", "ext.so"), "outside");
  provide("env/vision.libs/libcudart-5f3a9c01.so.12");
  EXPECT_THAT(check({"env", "--gpu", "A100"}), ExitsWith(0));
  provide("env/nvidia/libcudart.so.12");
  EXPECT_THAT(
      errors({"env", "--gpu", "A100"}),
      ElementsAre(HasSubstr("needs `libcudart.so.13`, and there is only `libcudart.so.12`")));
  provide("env/stubs/libcudart.so.13");
  provide("second/libcudart.so.13");
  fs::copy(path("libcudart.so.13"), path("env/libcudart.so.13.bak"));
  must_run({"tar", "-czf", "env/old.tgz", "libcudart.so.13"});
  EXPECT_THAT(check({"env", "second", "--gpu", "A100"}), ExitsWith(1));
  provide("env/other/libcudart.so.13");
  EXPECT_EQ(resolution("env", "ext.so"), "elsewhere env/other/libcudart.so.13");
  EXPECT_THAT(check({"env", "--gpu", "A100", "--exclude", "libcudart.so.13"}), ExitsWith(0));
}

TEST_F(Host, AWholeSystemMustHaveEveryLibraryButAPluginsAddOn) {
  provide("libcublas.so.12");
  provide("libcutensor.so.2");
  call("env/site/cupy/cutensor.so", {}, {"libcutensor.so.2"});
  install("cupy", "14", {"cupy/cutensor.so"}, "env/site");
  install("numpy", "2", {}, "env/site");
  write("env/lib64/ld-linux-x86-64.so.2", "the dynamic linker");
  EXPECT_THAT(check({"env", "--gpu", "A100"}), ExitsWith(0));
  call("env/app/ext.so", {}, {"libcublas.so.12"});
  EXPECT_THAT(errors({"env", "--gpu", "A100"}), ElementsAre(HasSubstr("nowhere on this system")));
  EXPECT_THAT(check({"env", "--gpu", "A100", "--exclude", "*.so.2"}), ExitsWith(1));
  fs::remove_all(path("env/lib64"));
  EXPECT_THAT(codes_in(check_json({"env", "--gpu", "A100"})), Contains("CB0230"));
}

TEST_F(Host, AProgramFindsNothingOffItsSearchPath) {
  provide("env/opt/libcudart.so.12");
  write("env/lib64/ld-linux-x86-64.so.2", "the dynamic linker");
  must_run({"cc", write("main.c", "int main(void) {}"), "-Wl,--no-as-needed",
            "env/opt/libcudart.so.12", "-o", "env/program"});
  EXPECT_THAT(codes_in(check_json({"env", "--gpu", "A100"})), Contains("CB0230"));
  provide("env/usr/lib/libcudart.so.13");
  EXPECT_THAT(errors({"env", "--gpu", "A100"}), ElementsAre(HasSubstr("`program`")));
}

TEST_F(Host, TheSearchOrderIsTheDynamicLinkers) {
  for (const std::string folder : {"env/a", "env/b", "env/c", "env/usr/lib"})
    provide(folder + "/libcudart.so.12");
  write("env/lib64/ld-linux-x86-64.so.2", "the dynamic linker");
  const auto found = [&](const Arguments& flags, const Arguments& variables) {
    Arguments all{"env/a/libcudart.so.12"};
    all.insert(all.end(), flags.begin(), flags.end());
    call("env/app/ext.so", {}, all);
    fs::remove_all(path("image"));
    return resolution(image("image", {layer("env")}, variables), "ext.so");
  };
  using testing::EndsWith;
  EXPECT_THAT(found({}, {}), EndsWith("!usr/lib/libcudart.so.12"));
  fs::create_symlink("/c", path("env/cuda"));
  write("env/etc/ld.so.conf.d/cuda.conf", "# CUDA\n/cuda\n");
  EXPECT_THAT(found({}, {}), EndsWith("!c/libcudart.so.12"));
  const Arguments runpath{"-Wl,--enable-new-dtags,-rpath,$ORIGIN/../b"};
  EXPECT_THAT(found(runpath, {}), EndsWith("!b/libcudart.so.12"));
  EXPECT_THAT(found(runpath, {"LD_LIBRARY_PATH=/a"}), EndsWith("!a/libcudart.so.12"));
  EXPECT_THAT(found({"-Wl,--disable-new-dtags,-rpath,$ORIGIN/../b"}, {"LD_LIBRARY_PATH=/a"}),
              EndsWith("!b/libcudart.so.12"));
}

TEST_F(Host, AnOlderLibraryThatLacksSymbolsIsFoundAsTheRealLinkerFindsIt) {
  for (const auto& [name, versions] :
       {std::pair("libnccl.so.2", "-s"), {"libnccl.so.3", "-Wl,--default-symver"}}) {
    const std::string library = name;
    provide("env/new/" + library, {"ncclOld", "ncclNew"}, {versions});
    provide("env/old/" + library, {"ncclOld"}, {versions});
    for (const std::string folder : {"old", "new"}) {
      call("env/ext.so", {"ncclOld", "ncclNew"},
           {"env/new/" + library, "-Wl,-rpath,$ORIGIN/" + folder});
      const Outcome real = run({"ldd", "-r", "env/ext.so"});
      const Outcome ours = check({"env", "--gpu", "A100"});
      EXPECT_EQ(contains(real.out + real.err, "ncclNew"), folder == "old");
      EXPECT_EQ(contains(ours.out, "lacks `ncclNew`"), folder == "old") << ours.out;
      EXPECT_THAT(ours, ExitsWith(folder == "old" ? 1 : 0));
    }
  }
}

TEST_F(Host, AHardLinkIsOneOfALibrarysNames) {
  provide("libcudart.e8e8b82a.so.12");
  provide("env/nvidia/libcudart.so.12");
  call("env/vision/image.so", {}, {"libcudart.e8e8b82a.so.12", "-Wl,-rpath,$ORIGIN"});
  fs::create_hard_link(path("env/nvidia/libcudart.so.12"),
                       path("env/vision/libcudart.e8e8b82a.so.12"));
  EXPECT_EQ(resolution("env", "image.so"), "on_search_path env/nvidia/libcudart.so.12");
}

TEST_F(Host, AnUnusedNewerLibraryIsExcusedBesideAnOlderOneButItsUsersAreNot) {
  provide("env/cu12/libnvrtc.so.12");
  provide("env/cu13/libnvrtc.so.13");
  install("nvrtc-cu12", "12.8", {"cu12/libnvrtc.so.12"});
  install("nvrtc", "13.0", {"cu13/libnvrtc.so.13"});
  EXPECT_THAT(check({"env", "--gpu", "A100@535"}), ExitsWith(0));
  call("env/ext.so", {}, {"env/cu13/libnvrtc.so.13"});
  EXPECT_THAT(errors({"env", "--gpu", "A100@535"}), ElementsAre(HasSubstr("ext.so")));
}

TEST_F(Host, CodeForAnotherCpuFailsUnlessThereIsABuildForThisOne) {
  const auto build = [&](const std::string& cpu) {
    write("k.s", fmt::format(".data\n.incbin \"{}\"\n", sample("plain.fatbin")));
    make_folders(path("dist/" + cpu));
    must_run(
        {"clang", "--target=" + cpu + "-linux-gnu", "-c", "k.s", "-o", "dist/" + cpu + "/k.o"});
  };
  build("x86_64");
  EXPECT_THAT(
      errors({"dist", "--gpu", "GH200", "--gpu", "H100"}),
      ElementsAre(HasSubstr("`GH200` (sm_90): it is built for x86-64, and not for aarch64")));
  EXPECT_THAT(check({"dist", "--gpu", "GH200", "--post-link"}), ExitsWith(0));
  EXPECT_EQ(verdict("env", "GH200"), "native");
  build("aarch64");
  EXPECT_EQ(verdict("dist", "GH200"), "native");
  copy("general.o", "dist/x86_64/k.o");
  EXPECT_EQ(verdict("dist", "GH200"), "partial") << "only its name is the same";
}

TEST_F(Host, ForwardCompatibilityRaisesTheCudaLevelButNotTheGpusThatTheDriverKnows) {
  write("fleet.toml", R"([pools]
a100 = { gpu = "A100", driver = 535, cuda_compat = "13.0" }
b200 = { gpu = "B200", driver = 535, cuda_compat = "13.0" })");
  EXPECT_THAT(errors({sample("plain-ptx-is-a-fallback.so"), "--fleet", "fleet.toml"}),
              ElementsAre(HasSubstr("`b200`")));
}

TEST_F(Host, WholePtxModulesKeptAsTextAreJudged) {
  const std::string whole = read_file(sample("plain.ptx"));
  const auto keep = [&](const std::string& text) {
    write("text", text);
    write("data.s", ".section .rodata\n.incbin \"text\"\n");
    link("ptx.so", {}, {"data.s", "-Wa,--noexecstack"});
  };
  keep("before" + whole + whole + "as Rust puts the next string {");
  EXPECT_THAT(cubinet({"inspect", "ptx.so"}).out,
              AllOf(HasSubstr("2 images in 2 modules"), HasSubstr("12.9")));
  EXPECT_EQ(verdict("ptx.so", "T4"), "fails");
  EXPECT_EQ(verdict("ptx.so", "H100"), "jit");
  for (const std::string& fragment :
       {replace_all(whole, "sm_80", "sm_%d"), replace_all(whole, "ret;", "%s\nret;"),
        whole.substr(0, whole.rfind('}')), replace_all(whole, ".entry", ".func")}) {
    keep(fragment);
    EXPECT_THAT(check({"ptx.so", "--gpu", "T4"}), ExitsWith(2));
  }
}

TEST_F(Host, AKernelThatTheHostLaunchesAndNoImageHasIsAStub) {
  EXPECT_THAT(check({sample("hidden_75.o"), "--gpu", "T4"}).out,
              AllOf(HasSubstr("error[CB0204]"), HasSubstr("kernels: `gemm<float>`\n")));
  must_run({nvcc("13.0"), "-shared", "-arch=sm_80", sample("hidden_75.o"), "-o", "linked.so"});
  EXPECT_EQ(verdict("linked.so", "T4"), "stub");
  EXPECT_EQ(verdict(sample("hidden_80.o"), "A100"), "native");
  EXPECT_EQ(verdict(sample("hidden_debug.o"), "A100"), "native");

  must_run({oracle("nvprune"), "-arch", "sm_75", sample("hidden_80.o"), "-o", "pruned.o"});
  link("pruned.so", {}, {"pruned.o", "-s"});
  EXPECT_THAT(check({"pruned.so", "--gpu", "T4"}).out, HasSubstr("kernels: `gemm<float>`\n"));
  EXPECT_THAT(check({"pruned.so", "--gpu", "T4", "--accept", "gemm"}), ExitsWith(0));
}

TEST_F(Host, OtherMangledNamesAreNotTakenForKernels) {
  write("names.c", R"(const char *for_dlsym[] = {"_ZN3c104initEv", "_Z3jitIfEvPT_"};)");
  link("ops.so", {"general"}, {"names.c"});
  EXPECT_EQ(verdict("ops.so", "A100"), "native");
}

TEST_F(Host, TheEmptyModuleOfNvccsLinkIsNoGap) {
  must_run({nvcc("13.0"), "-shared", "-arch=compute_80", sample("general.o"), "-o", "ops.so"});
  EXPECT_EQ(verdict("ops.so", "A100"), "native");
  must_run({oracle("nvprune"), "-arch", "sm_75", sample("for_hopper.o"), "-o", "emptied.o"});
  for (const char* target : {"-arch=compute_80", "-arch=sm_80"}) {
    must_run({nvcc("13.0"), "-shared", target, sample("general.o"), "emptied.o", "-o", "ops.so"});
    EXPECT_EQ(verdict("ops.so", "A100"), "partial") << target;
  }
}

TEST_F(Host, AKernelThatOnlyPrintsIsNamedAndIsAStubOnTheGpuInItsName) {
  const Outcome turing = check({sample("excuses.o"), "--gpu", "T4"});
  EXPECT_THAT(turing, ExitsWith(0));
  EXPECT_THAT(turing.out,
              AllOf(HasSubstr("warning[CB0229]"), HasSubstr("`attend_sm80` and `greet`")));
  EXPECT_THAT(check({sample("excuses.o"), "--gpu", "A10"}).out,
              AllOf(HasSubstr("has 1 stub kernel"), HasSubstr("has 1 kernel that can only print")));
}

TEST_F(Host, ADllIsReadWithItsImports) {
  make_dll("env/ops.dll", ".nv_fatb", "plain.fatbin");
  EXPECT_EQ(verdict("env/ops.dll", "A100@535"), "native");
  EXPECT_EQ(verdict("env/ops.dll", "T4"), "fails");
  EXPECT_EQ(resolution("env", "ops.dll"), "outside");
  EXPECT_THAT(cubinet({"place", "env", "--gpu", "A100", "--format", "kubernetes"}).out,
              HasSubstr(R"(kubernetes.io/os, operator: In, values: ["windows"])"));
  make_dll("env/cudart64_13.dll", ".rdata", "plain.ptx");
  EXPECT_THAT(cubinet({"inspect", "env/cudart64_13.dll"}).out, HasSubstr("compute_80"));
  EXPECT_EQ(resolution("env", "ops.dll"), "other_major env/cudart64_13.dll");
}

TEST_F(Host, ADllThatIsCutIsDamagedAndNoChangedByteCrashesTheReader) {
  make_dll("ops.dll", ".nv_fatb", "plain.fatbin");
  const std::string whole = read("ops.dll");
  for (size_t at = 2; at < 1024; ++at) {
    std::string changed = whole;
    changed[at] = static_cast<char>(~changed[at]);
    write(fmt::format("changed/{}.dll", at), changed);
  }
  EXPECT_THAT(check({"changed", "--gpu", "A100"}),
              AllOf(ExitsWith(2), testing::Field(&Outcome::err, Not(HasSubstr("CB0006")))));
  write("cut.dll", whole.substr(0, whole.size() / 2));
  EXPECT_THAT(check({"cut.dll", "--gpu", "A100"}).err, HasSubstr("cut short"));
}

}  // namespace
}  // namespace cubinet::test
