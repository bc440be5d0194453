#include <array>
#include <bit>

#include "fixture.h"

namespace cubinet::sim {
namespace {

class SimulatedLoad : public Simulator {
 protected:
  /// The target that was loaded, or the error's number.
  static std::string outcome(const Machine& machine, const std::string& bytes) {
    play(machine);
    CUmodule module = nullptr;
    const CUresult result = cuModuleLoadData(&module, bytes.c_str());
    return result == CUDA_SUCCESS ? loads().at(0).target : std::to_string(result);
  }

  std::string cubin_from(const char* toolkit, const std::string& target) {
    must_run({test::nvcc(toolkit), "-cubin", "-arch=" + target, "-o", "out",
              test::source_path("tests/simulator/tests/kernels.cu")});
    return read("out");
  }

  static std::string ptx(const std::string& version, const std::string& body = "ret;") {
    return "// .target sm_999\n.version " + version +
           "\n.target sm_80\n.address_size 64\n.visible .entry run() {" + body + "}\n";
  }

  static CUresult lookup(CUlibrary from, const char* name) {
    CUkernel found = nullptr;
    return cuLibraryGetKernel(&found, from, name);
  }

  static std::vector<std::size_t> layout(CUfunction of) {
    std::vector<std::size_t> all;
    std::size_t offset = 0;
    std::size_t size = 0;
    while (cuFuncGetParamInfo(of, all.size() / 2, &offset, &size) == CUDA_SUCCESS)
      all.insert(all.end(), {offset, size});
    return all;
  }

  static int attribute(CUfunction of, CUfunction_attribute name) {
    int value = -1;
    EXPECT_OK(cuFuncGetAttribute(&value, name, of));
    return value;
  }

  static std::vector<int> global(CUlibrary from, const char* name) {
    CUdeviceptr address = 0;
    std::size_t size = 0;
    EXPECT_OK(cuLibraryGetGlobal(&address, &size, from, name));
    std::vector<int> values(size / sizeof(int));
    EXPECT_OK(cuMemcpyDtoH(values.data(), address, size));
    return values;
  }
};

TEST_F(SimulatedLoad, EachGpuGetsTheNewestUsableCubinAndOtherwisePtx) {
  const std::string all =
      fatbin({"compute_80.ptx", "sm_86.cubin", "sm_80.cubin", "sm_90a.cubin", "sm_100f.cubin"});
  const std::pair<int, const char*> expected[] = {
      {75, "209"},         {80, "sm_80"},       {87, "compute_80"},
      {89, "sm_86"},       {90, "sm_90a"},      {103, "sm_100f"},
      {101, "compute_80"}, {120, "compute_80"}, {150, "compute_80"}};
  for (const auto& [sm, target] : expected) EXPECT_EQ(outcome(gpu(sm), all), target) << sm;
}

TEST_F(SimulatedLoad, ArchSpecificPtxIsNoFallback) {
  EXPECT_EQ(outcome(gpu(90), fatbin({"compute_90a.ptx"})), "compute_90a");
  EXPECT_EQ(outcome(gpu(100), fatbin({"compute_90a.ptx"})), "209");
  EXPECT_EQ(outcome(gpu(100), image("compute_90a.ptx")), "218");
}

TEST_F(SimulatedLoad, ReadsCubinsInAllThreeLayouts) {
  const std::tuple<const char*, const char*, int> cases[] = {
      {"12.9", "sm_80", 86},    {"12.9", "sm_90a", 90}, {"12.9", "sm_100a", 100},
      {"12.9", "sm_100f", 103}, {"13.2", "sm_80", 80},  {"13.2", "sm_120a", 120}};
  for (const auto& [toolkit, target, sm] : cases) {
    SCOPED_TRACE(std::string(toolkit) + " " + target);
    const std::string cubin = cubin_from(toolkit, target);
    EXPECT_EQ(outcome(gpu(sm, 12040), cubin), toolkit == std::string("12.9") ? target : "200");
    EXPECT_EQ(outcome(gpu(sm + 10, 13000), cubin), "209");
    ASSERT_EQ(outcome(gpu(sm, 13000), cubin), target);

    EXPECT_THAT(layout(function(cubin, "scale")), testing::ElementsAre(0, 8, 8, 1, 16, 8));
    EXPECT_THAT(layout(function(cubin, "large")), testing::ElementsAre(0, 8, 8, 20000));
    CUfunction bounded = function(cubin, "bounded");
    EXPECT_EQ(attribute(bounded, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES), 1200);
    EXPECT_EQ(attribute(bounded, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 128);
    EXPECT_THAT(
        must_run({test::oracle("cuobjdump"), "-res-usage", "out"}),
        testing::HasSubstr("bounded:\n  REG:" +
                           std::to_string(attribute(bounded, CU_FUNC_ATTRIBUTE_NUM_REGS)) + " "));
    EXPECT_THAT(global(library(cubin), "counter"), testing::ElementsAre(7));
    EXPECT_THAT(global(library(cubin), "table"), testing::ElementsAre(1, 2, 3));
    EXPECT_THAT(global(library(cubin), "zeros"), testing::ElementsAre(0, 0, 0, 0, 0));
    std::size_t size = 0;
    EXPECT_OK(cuLibraryGetManaged(nullptr, &size, library(cubin), "total"));
  }
}

TEST_F(SimulatedLoad, ZstdNeedsCuda124AndLz4DoesNot) {
  write("old.cubin", cubin_from("12.9", "sm_80"));
  const auto packed = [&](const std::string& mode) {
    must_run({test::nvcc("12.9").replace_filename("fatbinary"), "-64", "--create=out",
              "--compress-all", "--compress-mode=" + mode,
              "--image3=kind=elf,sm=80,file=old.cubin"});
    return read("out");
  };
  EXPECT_EQ(outcome(gpu(80, 12020), packed("speed")), "sm_80");
  EXPECT_EQ(outcome(gpu(80, 12020), packed("size")), "200");
  EXPECT_EQ(outcome(gpu(80, 12040), packed("size")), "sm_80");
}

TEST_F(SimulatedLoad, DamagedImagesAreInvalid) {
  EXPECT_EQ(outcome(gpu(80), "no kind of image"), "200");
  for (const char* mode : {"none", "speed", "size"}) {
    const std::string whole = fatbin({"sm_80.cubin"}, mode);
    ASSERT_EQ(outcome(gpu(80), whole), "sm_80");
    for (const std::size_t kept : {20UL, 30UL, whole.size() / 2}) {
      const std::string damaged = whole.substr(0, kept) + std::string(whole.size() - kept, '\xff');
      EXPECT_EQ(outcome(gpu(80), damaged), "200") << mode << " " << kept;
    }
  }
}

TEST_F(SimulatedLoad, ADriverCompilesPtxUpToItsOwnVersion) {
  const std::tuple<int, const char*, const char*> limits[] = {
      {11080, "7.8", "8.0"}, {12040, "8.4", "8.5"}, {12060, "8.5", "8.6"}, {12090, "8.8", "9.0"}};
  for (const auto& [cuda, newest, too_new] : limits) {
    EXPECT_EQ(outcome(gpu(80, cuda), ptx(newest)), "compute_80") << cuda;
    EXPECT_EQ(outcome(gpu(80, cuda), ptx(too_new)), "222") << cuda;
  }
}

TEST_F(SimulatedLoad, InvalidPtxFailsLateWithTheAssemblersLog) {
  play(gpu(80));
  std::array<char, 400> log{};
  CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log.data(), std::bit_cast<void*>(log.size())};
  CUlibrary broken = nullptr;
  ASSERT_OK(cuLibraryLoadData(&broken, ptx("8.0", "frobnicate;").c_str(), names, values, 2, nullptr,
                              nullptr, 0));
  EXPECT_EQ(lookup(broken, "run"), CUDA_ERROR_INVALID_PTX);
  EXPECT_THAT(log.data(), testing::HasSubstr("frobnicate"));
}

TEST_F(SimulatedLoad, JitCanBeMissingForcedOrDisabled) {
  const std::string both = fatbin({"sm_80.cubin", "compute_80.ptx"}, "speed");
  EXPECT_EQ(outcome({.gpus = {{90}}, .jit_library = false}, both), "221");
  EXPECT_EQ(outcome({.gpus = {{90}}, .ptxas = path("absent")}, both), "221");
  set_variable("CUDA_FORCE_PTX_JIT", "1");
  EXPECT_EQ(outcome(gpu(80), both), "compute_80");
  EXPECT_EQ(outcome(gpu(80), fatbin({"sm_80.cubin"})), "209");
  set_variable("CUDA_DISABLE_JIT", "1");
  EXPECT_EQ(outcome(gpu(80), both), "223");
  set_variable("CUDA_DISABLE_PTX_JIT", "0");
  EXPECT_EQ(outcome(gpu(80), both), "compute_80");
}

TEST_F(SimulatedLoad, ALibraryLoadsOncePerContextWhenNeeded) {
  play({{{80}, {90}}});
  CUlibrary code = library(image("sm_80.cubin"));
  CUkernel scale = kernel(code, "scale");
  EXPECT_EQ(lookup(code, "absent"), CUDA_ERROR_NOT_FOUND);
  EXPECT_TRUE(loads().empty());
  EXPECT_EQ(function(scale), function(scale));
  EXPECT_EQ(loads().size(), 1);

  CUfunction unusable = nullptr;
  use_device(1);
  EXPECT_EQ(cuKernelGetFunction(&unusable, scale), CUDA_ERROR_NO_BINARY_FOR_GPU);
  ASSERT_OK(cuCtxSetCurrent(nullptr));
  EXPECT_EQ(cuKernelGetFunction(&unusable, scale), CUDA_ERROR_INVALID_CONTEXT);
}

// As driver 580 does on an H200.
TEST_F(SimulatedLoad, OnOneGpuAnUnusableLibraryLoadsAndItsKernelsCannotBeFound) {
  for (const char* loading : {"LAZY", "EAGER"}) {
    set_variable("CUDA_MODULE_LOADING", loading);
    play(gpu(90, 13000));
    EXPECT_EQ(lookup(library(fatbin({"sm_80.cubin"})), "scale"), CUDA_ERROR_NO_BINARY_FOR_GPU);
    EXPECT_EQ(lookup(library(ptx("9.5")), "run"), CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  }
}

TEST_F(SimulatedLoad, EagerLoadingReachesNewContexts) {
  set_variable("CUDA_MODULE_LOADING", "EAGER");
  play({{{80}, {86}}});
  library(image("sm_80.cubin"));
  use_device(1);
  ASSERT_EQ(loads().size(), 2);
  EXPECT_EQ(loads()[1].device, 1);
}

TEST_F(SimulatedLoad, AnotherGpusRefusalOfAnEagerLibraryHasThreeReadings) {
  constexpr CUresult refused = CUDA_ERROR_NO_BINARY_FOR_GPU;
  const std::string cubin = image("sm_80.cubin");
  set_variable("CUDA_MODULE_DATA_LOADING", "EAGER");
  for (const auto& [reading, making, looking] :
       {std::tuple(EagerRefusal::fails_the_load, refused, CUDA_SUCCESS),
        {EagerRefusal::fails_the_lookup, CUDA_SUCCESS, refused},
        {EagerRefusal::stays_local, CUDA_SUCCESS, CUDA_SUCCESS}}) {
    play({.gpus = {{80}, {90}}, .eager_refusal = reading});
    CUlibrary code = library(cubin);
    CUcontext later = nullptr;
    EXPECT_EQ(cuDevicePrimaryCtxRetain(&later, 1), making);
    EXPECT_EQ(lookup(code, "scale"), looking);

    ASSERT_OK(cuLibraryUnload(code));
    ASSERT_OK(cuDevicePrimaryCtxRetain(&later, 1));
    EXPECT_EQ(cuLibraryLoadData(&code, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
              making);
    CUmodule module = nullptr;
    EXPECT_OK(cuModuleLoadData(&module, cubin.data()));
  }
}

TEST_F(SimulatedLoad, GlobalsArePerContextAndManagedVariablesAreShared) {
  play({{{80}, {86}}});
  CUlibrary code = library(image("sm_80.cubin"));
  CUdeviceptr address = 0;
  ASSERT_OK(cuLibraryGetGlobal(&address, nullptr, code, "counter"));
  ASSERT_OK(cuMemsetD32(address, 1, 1));
  ASSERT_OK(cuLibraryGetManaged(&address, nullptr, code, "total"));
  *std::bit_cast<int*>(address) += 1;
  EXPECT_THAT(global(code, "counter"), testing::ElementsAre(1));

  use_device(1);
  EXPECT_THAT(global(code, "counter"), testing::ElementsAre(7));
  EXPECT_THAT(global(code, "total"), testing::ElementsAre(12));
  EXPECT_EQ(cuLibraryGetManaged(&address, nullptr, code, "counter"), CUDA_ERROR_NOT_FOUND);
}

TEST_F(SimulatedLoad, ARejectedTargetFailsAloneAndIsRecorded) {
  play(gpu(86));
  reject_images("sm_86", CUDA_ERROR_INVALID_IMAGE);
  EXPECT_EQ(lookup(library(image("sm_86.cubin")), "bounded"), CUDA_ERROR_INVALID_IMAGE);
  EXPECT_OK(launch(kernel(library(image("sm_80.cubin")), "bounded")));
  EXPECT_THAT(loads(),
              testing::ElementsAre(
                  testing::FieldsAre(0, ImageKind::cubin, "sm_86", CUDA_ERROR_INVALID_IMAGE),
                  testing::FieldsAre(0, ImageKind::cubin, "sm_80", CUDA_SUCCESS)));
}

}  // namespace
}  // namespace cubinet::sim
