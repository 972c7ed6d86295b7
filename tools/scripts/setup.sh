# shellcheck shell=bash
# What tools/quickstart, tools/check and the scripts in this folder share. Sourcing it moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

if [[ ! -r /proc/meminfo ]]; then
  echo "error: /proc is not mounted; as root, run: mount -t proc proc /proc" >&2
  exit 1
fi

step() { printf '\n== %s (at %d:%02d)\n' "$1" $((SECONDS / 60)) $((SECONDS % 60)); }

die() {
  printf 'error: %s\n' "$1" >&2
  exit 1
}

# cgroup_room FOLDER LIMIT_FILE USAGE_FILE: prints the bytes left under a limit, if the cgroup has one.
# The usage includes cached files, which the kernel gives back.
cgroup_room() {
  [[ -r $1/$2 && -r $1/$3 && -r $1/memory.stat && $(<"$1/$2") =~ ^[0-9]{1,18}$ ]] || return 0
  local name value
  local -A stat
  while read -r name value; do stat[${name#total_}]=$value; done <"$1/memory.stat"
  echo $(($(<"$1/$2") - $(<"$1/$3") + ${stat[active_file]:-0} + ${stat[inactive_file]:-0}))
}

# memory_bounds ROOT: prints the bytes that the machine has available, then those of each cgroup around this process.
memory_bounds() {
  local name value controllers path
  while read -r name value _; do
    [[ $name != MemAvailable: ]] || echo $((value * 1024))
  done <"$1/proc/meminfo"
  [[ -r $1/proc/self/cgroup ]] || return 0
  while IFS=: read -r _ controllers path; do
    path=${path%/}/
    while [[ $path == */ ]]; do
      if [[ -z $controllers ]]; then
        cgroup_room "$1/sys/fs/cgroup$path" memory.max memory.current
        cgroup_room "$1/sys/fs/cgroup$path" memory.high memory.current
      elif [[ ,$controllers, == *,memory,* ]]; then
        cgroup_room "$1/sys/fs/cgroup/memory$path" memory.limit_in_bytes memory.usage_in_bytes
      fi
      path=${path%/}
      path=${path%"${path##*/}"}
    done
  done <"$1/proc/self/cgroup"
}

# job_count [ROOT]: prints how many compilers to run at once: one per core, and at most one per GiB of
# available memory. CMAKE_BUILD_PARALLEL_LEVEL overrides it. Tests give a ROOT that holds proc and sys.
# shellcheck disable=SC2120
job_count() {
  if [[ ${CMAKE_BUILD_PARALLEL_LEVEL:-} =~ ^[1-9][0-9]*$ ]]; then
    echo "$CMAKE_BUILD_PARALLEL_LEVEL"
    return
  fi
  local jobs bytes
  jobs=$(nproc)
  for bytes in $(memory_bounds "${1:-}"); do
    jobs=$((bytes >> 30 < jobs ? bytes >> 30 : jobs))
  done
  echo $((jobs < 1 ? 1 : jobs))
}

# source_files [FOLDER...]: prints the project's files, each followed by a NUL. A source archive has no git to ask.
# shellcheck disable=SC2120
source_files() {
  local file
  if [[ -e .git ]] && git rev-parse 2>/dev/null; then
    git ls-files --cached --others --exclude-standard -z -- "$@"
  else
    find "${@:-.}" \( -path './build*' -o -name .git \) -prune -o -type f -print0
  fi | while IFS= read -rd '' file; do
    [[ ! -f $file ]] || printf '%s\0' "${file#./}"
  done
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

# packages_for JOB: prints the Debian packages of a job.
packages_for() { awk -v job="$1" '$1 == job { print $2 }' tools/scripts/packages.txt; }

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
  "${apt[@]}" update || echo "warning: some of apt's package lists could not be updated" >&2
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
}

# python_environment FOLDER PACKAGE...: makes a virtual environment with these, unless it is there. The stamp is written
# last, so an interrupted installation starts again. An environment does not survive a move or another Python, so the
# stamp names both.
python_environment() {
  local stamp=$1/installed wanted
  wanted="${*:2} $PWD $(python3 -c 'import sys; print(sys.executable, sys.version)')"
  [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]] || return 0
  step "Installing ${*:2} in $1"
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile --only-binary=:all: "${@:2}" ||
    die "pip could not install ${*:2}, which need Python 3.11 or later"
  echo "$wanted" >"$stamp"
}

# python_tools: makes the environment in which the Python package is built and tested.
python_tools() {
  local packages
  install_packages python
  mapfile -t packages < <(grep -v '^#' tests/python/requirements.txt)
  python_environment build/python/venv "${packages[@]}"
}

# build PRESET [CMAKE_ARGUMENT...]
build() {
  local jobs
  jobs=$(job_count)
  step "Building with $jobs job(s)"
  cmake --preset "$@" --log-level=WARNING
  cmake --build --preset "$1" --parallel "$jobs"
}
