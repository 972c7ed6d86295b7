# shellcheck shell=bash
# What tools/quickstart and tools/check share. Sourcing it moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

step() { printf '\n== %s (at %d:%02d)\n' "$1" $((SECONDS / 60)) $((SECONDS % 60)); }

die() {
  printf 'error: %s\n' "$1" >&2
  exit 1
}

# Prints how many compilers to run at once: one per core, and at most one per GiB of free memory.
job_count() {
  local cores bytes limit
  cores=$(nproc)
  bytes=$(($(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo) * 1024))
  limit=$(cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null || true)
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit < bytes)); then
    bytes=$limit
  fi
  local fit=$((bytes >> 30))
  echo $((fit < 1 ? 1 : fit < cores ? fit : cores))
}

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# is_present PACKAGE PROBE
is_present() {
  local name=${2#*:}
  if has_apt; then
    dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
    return
  fi
  case $2 in
    optional:*) true ;;
    command:*) command -v "$name" >/dev/null ;;
    header:*) "${CXX:-c++}" -E -x c++ - <<<"#include <$name>" >/dev/null 2>&1 ;;
    library:*) PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -F "$name.so" >/dev/null ;;
  esac
}

# install_packages JOB...: installs what packages.txt lists for these jobs, or names what is missing.
install_packages() {
  local job package probe missing=() described=()
  while read -r job package probe; do
    if [[ -n $job && " $* " == *" $job "* ]] && ! is_present "$package" "$probe"; then
      missing+=("$package")
      described+=("the ${probe/:/ } (Debian calls its package $package)")
    fi
  done <tools/scripts/packages.txt
  ((${#missing[@]} > 0)) || return 0

  if ! has_apt; then
    printf 'missing: %s\n' "${described[@]}" >&2
    die "install these with your system's package manager, then run this again"
  fi
  step "Installing ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "sudo is missing; as root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
}

# build PRESET [CMAKE_ARGUMENT...]
build() {
  local jobs
  jobs=$(job_count)
  step "Building with $jobs job(s)"
  cmake --preset "$@" --log-level=WARNING
  cmake --build --preset "$1" --parallel "$jobs"
}
