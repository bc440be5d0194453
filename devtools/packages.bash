# shellcheck shell=bash
# ./dev wheel and ./dev package: what a release hands out.
: "${root:?}" "${parts:?}" "${jobs:?}" "${packaging_packages:?}"

manylinux=manylinux_2_28_$(uname -m)

# GCC 12 is the oldest that builds cubinet, so its static runtime links with the most compilers.
need_portable_toolchain() {
  local platform=linux-64 folder=$parts/portable
  [[ $(uname -m) != aarch64 ]] || platform=linux-aarch64
  need_part portable "gxx_impl_$platform=12" "sysroot_$platform=2.28" pkgconf llvmdev=22 \
    cli11=2.3 fmt=9 nlohmann_json=3.11 rapidjson tomlplusplus=3.3 libcurl libarchive bzip2 \
    libiconv liblzma-static libopenssl-static lz4-c-static xxhash zlib zstd-static
  [[ ! -d $folder/licenses/minizip ]] || return 0

  # conda-forge has no libcsv. Debian's calls only realloc, free and fputc, so any glibc suits it.
  need_debian_part libcsv libcsv-dev
  cp "$parts"/libcsv/usr/include/csv.h "$folder/include"
  cp "$parts"/libcsv/usr/lib/*/libcsv.a "$folder/lib"
  # Nor has it zlib's minizip, which adds only a few more of the oldest functions.
  need_debian_part minizip libminizip-dev
  cp -r "$parts"/minizip/usr/include/minizip "$folder/include"
  cp "$parts"/minizip/usr/lib/*/libminizip.a "$folder/lib"
  # The compiler would give every program a search path into its own folder.
  sed -i 's| %{!static:-rpath [^}]*}||' "$folder"/lib/gcc/*/*/specs
  collect_licenses "$folder"
}

# Of what is linked in. conda keeps each package's licence beside its download.
collect_licenses() {
  local name download aside=$1/licenses.unfinished
  mkdir -p "$aside"/{libcsv,minizip}
  cp "$parts"/libcsv/usr/share/doc/libcsv-dev/copyright "$aside/libcsv"
  cp "$parts"/minizip/usr/share/doc/libminizip-dev/copyright "$aside/minizip"
  for name in bzip2 cli11 fmt libarchive libiconv liblzma llvmdev lz4-c nlohmann_json openssl \
    rapidjson tomlplusplus xxhash zlib zstd; do
    download=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$1/conda-meta/$name"-[0-9]*.json)
    cp -rT "$download/info/licenses" "$aside/$name"
  done
  rm -rf "$1/licenses"
  mv "$aside" "$1/licenses"
}

dev_toolchain() {
  need_portable_toolchain >&2
  echo "$parts/portable"
}

# python_tool MODULE ARGUMENT...
python_tool() {
  need_python_tools
  "$parts/python-tools/bin/python" -m "$@"
}

need_python_tools() (
  folder=$parts/python-tools
  mkdir -p "$parts"
  exec 9>"$folder.lock"
  flock 9
  [[ -x $folder/bin/python ]] || python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
  [[ -x $folder/bin/python ]] || python3 -m venv "$folder"
  "$folder/bin/python" -m pip install -q --disable-pip-version-check \
    auditwheel==6.8.2 mypy==2.5.0 ruff==0.17.8
)

# The wheel and the tarball share their objects, but not their settings.
make_wheel() {
  need_packages cmake ninja-build
  need_portable_toolchain
  rm -f build/portable/CMakeCache.txt build/packages/cubinet-*.whl
  CMAKE_BUILD_PARALLEL_LEVEL=$jobs python_tool pip wheel -q --disable-pip-version-check --no-deps \
    --wheel-dir build/packages . --config-settings build-dir=build/portable \
    --config-settings "cmake.toolchain-file=$root/packaging/portable.cmake" \
    --config-settings "wheel.tags=py3-none-$manylinux"
  say "Made $(echo build/packages/cubinet-*.whl)"
}

make_tarball() {
  need_portable_toolchain
  # `--fresh` would also remove the precompiled header, and so have every object made again.
  rm -f build/portable/CMakeCache.txt build/packages/cubinet-*.tar.gz
  cmake --preset portable --log-level=WARNING "$@" >/dev/null
  cmake --build build/portable --parallel "$jobs"
  cpack --config build/portable/CPackConfig.cmake -G TGZ -B build/packages
}

# PyTorch and the build backends, so that the tests' isolated builds need no network.
need_wheels() {
  python_tool pip download -q --disable-pip-version-check --only-binary :all: \
    --dest "$parts/wheels" torch==2.11.0 ninja numpy scikit-build-core setuptools
}

dev_test_packages() {
  configure_with_tests
  compile --target cubinet packages_test
  need_wheels
  make_wheel
  make_tarball -DCUBINET_BUILD_KERNELS=OFF
  build/bin/packages_test "$@"
}

dev_wheel() {
  (($# == 0)) || die "\`wheel\` does not take \`$*\`" "see ./dev --help"
  make_wheel
}

dev_package() {
  (($# == 0)) || die "\`package\` does not take \`$*\`" "see ./dev --help"
  need_packages "${packaging_packages[@]}"
  cmake_options+=(-DCUBINET_BUILD_AUDITOR=ON)
  dev_build
  cpack --config build/CPackConfig.cmake -G DEB
  strip -o build/packages/cubinet-audit build/bin/cubinet-audit
  make_tarball
  make_wheel
}
