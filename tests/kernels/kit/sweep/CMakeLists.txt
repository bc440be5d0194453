# The settings of kernels/tuning.h that the GPU kit times beside the built-in ones, all in BF16.
# To try another, add a line below.
file(RELATIVE_PATH include "${CMAKE_CURRENT_BINARY_DIR}" "${kernels}")
set(config "[bundle]
name = \"sweep\"
fleet = \"fleet.toml\"
flags = [\"-std=c++17\", \"--expt-relaxed-constexpr\", \"-I${include}\", \"-I${include}/include\"]
")
set(instances "")

function(add_setting name source instance block tile kib)
  file(CONFIGURE OUTPUT ${name}.cu CONTENT
    "#include \"${source}\"\nnamespace cubinet::reference { ${instance}; }\n")
  set(instances "${instances}${instance};\n" PARENT_SCOPE)
  set(config "${config}
[[module]]
name = \"sweep-${name}\"
source = \"${name}.cu\"
requires = \"sm_90a\"
block = ${block}
tile = ${tile}
shared_memory = \"${kib} KiB\"
" PARENT_SCOPE)
endfunction()

# The sums for shared memory are those of kernels/cubinet.toml.
macro(sweep_gemm columns stages band)
  math(EXPR kib "${stages} * (128 + ${columns}) / 8 + 18 + 1")
  add_setting(gemm-columns${columns}-stages${stages}-band${band} gemm/tma.cu
    "INSTANTIATE_GEMM(BF16, GemmTuning<${columns}, ${stages}, ${band}>)"
    384 "[${columns}, 128]" ${kib})
endmacro()

macro(sweep_attention size consumers keys stages)
  math(EXPR block "(${consumers} + 1) * 128")
  math(EXPR tile "${consumers} * 64")
  math(EXPR kib "(${tile} + 2 * ${stages} * ${keys}) * ${size} * 2 / 1024 + 1")
  add_setting(attention${size}-consumers${consumers}-keys${keys}-stages${stages} attention/tma.cu
    "INSTANTIATE_ATTENTION(${size}, BF16, AttentionTuning<${consumers}, ${keys}, ${stages}>)"
    ${block} ${tile} ${kib})
endmacro()

sweep_gemm(256 3 16)
sweep_gemm(256 4 8)
sweep_gemm(128 6 16)
sweep_attention(64 2 128 2)
sweep_attention(64 3 128 4)
sweep_attention(64 3 64 4)
sweep_attention(128 2 128 3)
sweep_attention(128 2 64 4)
sweep_attention(128 3 64 3)

file(CONFIGURE OUTPUT fleet.toml CONTENT "[pools.h100]\ngpu = \"H100\"\n")
file(CONFIGURE OUTPUT cubinet.toml CONTENT "${config}" @ONLY)
cubinet_add_bundle(sweep CONFIG "${CMAKE_CURRENT_BINARY_DIR}/cubinet.toml" NO_SCAN)

add_host_library(sweep-90 EMULATED_SM=90 "#include \"attention/tma.cu\"
#include \"gemm/tma.cu\"
namespace cubinet::reference {
${instances}}")
