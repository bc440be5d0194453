# shellcheck shell=bash
# For ./dev: gets the Debian packages, CUDA toolkits and servers that a command needs.

parts=$(realpath -m "${CUBINET_TEST_PARTS:-$HOME/.cache/cubinet-dev}")

build_packages=(g++ gcc cmake ninja-build make pkg-config libarchive-dev libcli11-dev libcsv-dev
  libcurl4-openssl-dev libfmt-dev liblz4-dev libminizip-dev libssl-dev libtomlplusplus-dev
  libxxhash-dev libzstd-dev llvm-dev nlohmann-json3-dev rapidjson-dev zlib1g-dev)
scanner_packages=(libclang-22-dev libclang-cpp22-dev libclang-common-22-dev llvm-22-dev)
packaging_packages=(dpkg-dev file libacl1-dev libbz2-dev liblzma-dev libxml2-dev nettle-dev)
test_packages=(libbenchmark-dev libgmock-dev libgtest-dev binutils clang clang-22 fish git lld
  meson bzip2 patch xz-utils zip zstd)
test_packages+=(curl jq libcpp-httplib-dev libyaml-cpp-dev shellcheck unzip) # for the pipelines
test_packages+=(chromium skopeo) # for the audit's page, and its images
test_packages+=(libc6-dev-arm64-cross mold patchelf qemu-user) # for pruned binaries
test_packages+=(bubblewrap openssl) # for sccache-dist, and for nginx with TLS
default_toolkit=13.0
test_toolkits=(12.0 12.4 12.9 13.0 13.2)
# The newest toolkit is on PyPI first, and so also tests pip's layout.
pip_toolkit=13.5
pip_toolkit_packages=(nvidia-cuda-nvcc==13.5.37 nvidia-nvvm==13.5.79 nvidia-cuda-crt==13.5.79
  nvidia-cuda-runtime==13.5.76 nvidia-cuda-cccl==13.3.5.0.6 nvidia-cuda-cuobjdump==13.5.76
  nvidia-cuda-nvdisasm==13.5.76 nvidia-cuda-tileiras==13.5.79)

have() { command -v "$1" >/dev/null; }

need_packages() {
  if ! have dpkg-query; then
    say "This is not Debian; assuming that you have the equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local by_hand="as root, run: apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    have sudo || die "packages are missing, and there is no sudo" "$by_hand"
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || say "Some package lists could not be updated"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null ||
    die "apt-get could not install the packages" "$by_hand"
}

# need_part NAME PACKAGE...: a conda-forge environment in $parts/NAME. An environment
# cannot be made aside and renamed, so a file next to it marks it until it is whole.
need_part() (
  name=$1 folder=$parts/$1
  shift
  mkdir -p "$parts"
  exec 9>"$parts/.lock"
  flock 9
  [[ -s $folder/conda-meta/history && ! -e $folder.unfinished ]] && return

  conda=$(type -P micromamba mamba conda | head -n 1) || true
  conda=${conda:-${MAMBA_EXE:-${CONDA_EXE:-}}}
  if [[ -z $conda ]]; then
    die "$name is missing, and there is no micromamba, mamba or conda to get it with" \
      "install one of the three and run this again; ./dev build needs none of them, and
        ./dev demo needs none if a CUDA toolkit's nvcc (12.8 or later) is on PATH"
  fi
  say "Getting $name from conda-forge into $folder"
  [[ ! -e $folder.unfinished ]] || rm -rf "$folder"
  [[ ! -e $folder ]] || die "$folder is not one of our environments" "move it away"
  touch "$folder.unfinished"
  "$conda" create -q -y -p "$folder" --override-channels -c conda-forge "$@" >/dev/null ||
    die "could not get $name from conda-forge" "check the network, and run this again"
  rm "$folder.unfinished"
)

need_conda_toolkit() {
  local packages=("cuda-version=$1" cuda-nvcc-tools cuda-cudart-dev cuda-cccl)
  case $(uname -m) in
    aarch64) packages+=(cuda-nvcc-dev_linux-aarch64) ;;
    *) packages+=(cuda-nvcc-dev_linux-64) ;;
  esac
  [[ $1 == 12.0 ]] || packages+=(cuda-nvvm-impl)
  # This one may stand in for an installed toolkit, whose link stub the tests use.
  [[ $1 != "$default_toolkit" ]] || packages+=(cuda-driver-dev)
  need_part "cuda-$1" "${packages[@]}"
}

# need_pip_part NAME REQUIREMENT...: what `pip install --target` makes, in $parts/NAME.
need_pip_part() (
  name=$1 folder=$parts/$1
  shift
  mkdir -p "$parts"
  exec 9>"$parts/.lock"
  flock 9
  [[ -f $folder/requirements.txt && $(<"$folder/requirements.txt") == "$(printf '%s\n' "$@")" ]] &&
    return

  [[ ! -e $folder || -f $folder/requirements.txt ]] ||
    die "$folder is not one of our environments" "move it away"
  have pip3 || need_packages python3-pip
  say "Getting $name from PyPI into $folder"
  aside=$folder.unfinished
  rm -rf "$aside"
  PIP_ROOT_USER_ACTION=ignore pip3 install -q --no-deps --only-binary :all: --target "$aside" "$@" ||
    die "could not get $name from PyPI" "check the network, and run this again"
  printf '%s\n' "$@" >"$aside/requirements.txt"
  rm -rf "$folder"
  mv "$aside" "$folder"
)

# need_debian_part NAME PACKAGE...: unpacked in $parts/NAME and not installed, since installing
# would enable and start system services.
need_debian_part() (
  name=$1 folder=$parts/$1
  shift
  mkdir -p "$parts"
  exec 9>"$parts/.lock"
  flock 9
  [[ -d $folder ]] && return

  have apt-get || die "the tests use Debian's $name" "run them on Debian or Ubuntu"
  say "Unpacking Debian's $name into $folder"
  aside=$folder.unfinished
  rm -rf "$aside"
  mkdir -p "$aside"/apt/{archives,lists}/partial
  apt=(apt-get -qq -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::Cache=$aside/apt" -o "Dir::State::Lists=$aside/apt/lists")
  "${apt[@]}" update || say "Some package lists could not be updated"
  # With them come the libraries that the system lacks.
  "${apt[@]}" install -y --download-only --reinstall --no-install-recommends "$@" >/dev/null ||
    die "apt-get could not get $name" "check the network, and run this again"
  for package in "$aside"/apt/archives/*.deb; do dpkg-deb -x "$package" "$aside"; done
  # Slurm's daemons go by the name that they are called with, which installing would link.
  for daemon in "$aside"/usr/sbin/*-wlm; do
    [[ ! -e $daemon ]] || ln -s "${daemon##*/}" "${daemon%-wlm}"
  done
  rm -rf "$aside/apt"
  mv "$aside" "$folder"
)

need_slurm() {
  need_debian_part slurm munge slurm-client slurm-wlm-basic-plugins slurmctld slurmd
}

# conda-forge's nginx takes no PUT requests. Off Debian, any nginx with WebDAV will do.
need_nginx() {
  if have apt-get; then
    need_debian_part nginx nginx
  else
    have nginx || die "the tests need nginx" "install it, with its WebDAV module"
    mkdir -p "$parts/nginx/usr/sbin"
    ln -sf "$(type -P nginx)" "$parts/nginx/usr/sbin"
  fi
}

# sccache's own wheel is newer than conda-forge's build, and has sccache-dist too.
need_peers() {
  need_part peers ccache
  need_pip_part sccache sccache==0.16.0
  ln -sfr "$parts"/sccache/bin/sccache* "$parts/peers/bin"
}

toolkit_version() { "$1" --version | sed -n 's/.*release \([0-9]*\.[0-9]*\),.*/\1/p'; }

# Exports CUDACXX, which both cubinet and CMake obey.
need_toolkit() {
  if [[ -n ${CUDACXX:-} ]]; then
    CUDACXX=$(type -P "$CUDACXX") || die "CUDACXX does not name a program" "correct it, or unset it"
  elif ! CUDACXX=$(PATH=$PATH:${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}/bin type -P nvcc) ||
    ! printf '%s\n' "${test_toolkits[0]}" "$(toolkit_version "$CUDACXX")" | sort -CV; then
    say "Found no CUDA toolkit of ${test_toolkits[0]} or later; using conda-forge's $default_toolkit"
    need_conda_toolkit "$default_toolkit"
    CUDACXX=$parts/cuda-$default_toolkit/bin/nvcc
  fi
  export CUDACXX
}

# The tests need the nvcc behind any wrapper. Only nvcc can say where that is: a folder of
# wrappers may have a ptxas too.
real_nvcc() {
  "$(realpath "$CUDACXX")" --dryrun -E -x cu /dev/null 2>&1 | sed -n 's|^#$ _HERE_=\(.*\)|\1/nvcc|p'
}

need_test_parts() {
  need_packages "${build_packages[@]}" "${scanner_packages[@]}" "${packaging_packages[@]}" \
    "${test_packages[@]}"
  have ld.gold || need_packages binutils-gold
  need_toolkit
  if [[ $(real_nvcc) == */nvidia/cu*/bin/nvcc ]]; then
    say "pip's toolkit has no link stub; the tests use conda-forge's $default_toolkit as their default"
    need_conda_toolkit "$default_toolkit"
    CUDACXX=$parts/cuda-$default_toolkit/bin/nvcc
  fi
  local version found
  found=$(toolkit_version "$CUDACXX")
  for version in "${test_toolkits[@]}"; do
    [[ $found == "$version" ]] || need_conda_toolkit "$version"
  done
  need_pip_part "cuda-$pip_toolkit" "${pip_toolkit_packages[@]}"
  need_pip_part triton triton==3.6.0
  need_part oracles cuda-cuobjdump=13.1 cuda-nvdisasm cuda-nvprune
  need_part actionlint actionlint
  need_part cutlass --no-deps cutlass=4.3.5
  need_peers
  need_nginx
  need_part redis redis-server
  need_pip_part numpy 'numpy>=2.1'
  need_part cmake-4 'cmake>=4'
  need_part driver cuda-compat-impl=595.45.04
}
