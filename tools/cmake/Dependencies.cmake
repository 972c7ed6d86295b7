# Finds everything that the build needs, and names all that is missing in one message.
# tools/scripts/packages.txt lists the same packages for the set-up scripts.

set(missing "")

# Unless every variable that follows is set, notes that `what` is missing.
function(_runnel_require what package)
  foreach(variable IN LISTS ARGN)
    if(NOT ${variable})
      set(missing "${missing}  ${what} (${package})\n" PARENT_SCOPE)
      set(missing_packages "${missing_packages} ${package}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# A project that includes Runnel may have made the target itself.
macro(_runnel_require_package name target package)
  if(NOT TARGET ${target})
    find_package(${name} QUIET ${ARGN})
    _runnel_require(${name} ${package} ${name}_FOUND)
  endif()
endmacro()

set(missing_packages "")
find_package(Threads REQUIRED)
_runnel_require_package(fmt fmt::fmt libfmt-dev CONFIG)
_runnel_require_package(nlohmann_json nlohmann_json::nlohmann_json nlohmann-json3-dev CONFIG)
_runnel_require_package(TBB TBB::tbb libtbb-dev CONFIG)
_runnel_require_package(CLI11 CLI11::CLI11 libcli11-dev CONFIG)
_runnel_require_package(JPEG JPEG::JPEG libjpeg-dev)
_runnel_require_package(PNG PNG::PNG libpng-dev)

find_library(RUNNEL_XXHASH xxhash)
find_path(RUNNEL_XXHASH_INCLUDE_DIR xxhash.h)
_runnel_require(xxHash libxxhash-dev RUNNEL_XXHASH RUNNEL_XXHASH_INCLUDE_DIR)

find_library(RUNNEL_EXIF exif)
find_path(RUNNEL_EXIF_INCLUDE_DIR libexif/exif-data.h)
_runnel_require(libexif libexif-dev RUNNEL_EXIF RUNNEL_EXIF_INCLUDE_DIR)

# libzip's CMake package stops with an error unless its command-line tools are installed too.
find_library(RUNNEL_ZIP zip)
find_path(RUNNEL_ZIP_INCLUDE_DIR zip.h)
_runnel_require(libzip libzip-dev RUNNEL_ZIP RUNNEL_ZIP_INCLUDE_DIR)

find_library(RUNNEL_SPIRV_CROSS spirv-cross-core)
find_path(RUNNEL_SPIRV_CROSS_INCLUDE_DIR spirv_cross/spirv_cross.hpp)
_runnel_require(SPIRV-Cross libspirv-cross-c-shared-dev RUNNEL_SPIRV_CROSS RUNNEL_SPIRV_CROSS_INCLUDE_DIR)

# Only the headers: the library is loaded at run time.
find_path(RUNNEL_EGL_INCLUDE_DIR EGL/egl.h)
_runnel_require("EGL's headers" libegl-dev RUNNEL_EGL_INCLUDE_DIR)

find_program(RUNNEL_GLAD glad HINTS /usr/bin) # The distribution's copy goes with the distribution's Python.
_runnel_require("glad 2" python3-glad RUNNEL_GLAD)

# Debian's shared shaderc lacks glslang's symbols, so the archives are linked.
find_library(RUNNEL_SHADERC shaderc_combined)
_runnel_require(shaderc libshaderc-dev RUNNEL_SHADERC)
find_package(SPIRV-Tools CONFIG QUIET)
find_package(SPIRV-Tools-opt CONFIG QUIET)
_runnel_require(SPIRV-Tools spirv-tools SPIRV-Tools_FOUND SPIRV-Tools-opt_FOUND)
find_library(RUNNEL_GLSLANG_LIMITS glslang-default-resource-limits)
_runnel_require(glslang glslang-dev RUNNEL_GLSLANG_LIMITS)
# glslang's CMake package stops with an error of its own if this program is absent.
find_program(RUNNEL_GLSLANG_VALIDATOR glslangValidator)
_runnel_require(glslangValidator glslang-tools RUNNEL_GLSLANG_VALIDATOR)
if(RUNNEL_GLSLANG_LIMITS AND RUNNEL_GLSLANG_VALIDATOR AND SPIRV-Tools-opt_FOUND)
  _runnel_require_package(glslang glslang::glslang glslang-dev CONFIG)
endif()

if(RUNNEL_BUILD_TESTS OR RUNNEL_BUILD_BENCHMARKS)
  find_package(OpenGL QUIET COMPONENTS OpenGL EGL)
  _runnel_require(libOpenGL libopengl-dev OPENGL_opengl_LIBRARY)
  _runnel_require("OpenGL's headers" libgl-dev OPENGL_INCLUDE_DIR)
endif()
if(RUNNEL_BUILD_TESTS)
  find_package(doctest CONFIG QUIET)
  _runnel_require(doctest doctest-dev doctest_FOUND)
  find_package(PkgConfig QUIET)
  _runnel_require(pkg-config pkg-config PKG_CONFIG_FOUND)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(Fftw QUIET IMPORTED_TARGET fftw3)
  endif()
  _runnel_require(FFTW libfftw3-dev Fftw_FOUND)
endif()
if(RUNNEL_BUILD_BENCHMARKS)
  _runnel_require_package(benchmark benchmark::benchmark libbenchmark-dev CONFIG)
  if(RUNNEL_BENCH_OPENCL)
    _runnel_require_package(Boost Boost::headers libboost-dev)
    _runnel_require_package(OpenCL OpenCL::OpenCL ocl-icd-opencl-dev)
  endif()
endif()

if(missing)
  message(FATAL_ERROR "Runnel needs these, which were not found:\n${missing}"
                      "The names in brackets are Debian's and Ubuntu's packages. There, run:\n"
                      "  sudo apt install${missing_packages}\n")
endif()

find_file(RUNNEL_CHART_JS NAMES chart.umd.js chart.min.js PATHS /usr/share/javascript/chart.js NO_CMAKE_FIND_ROOT_PATH)
if(NOT RUNNEL_CHART_JS)
  message(WARNING "Chart.js (libjs-chart.js) was not found, so `runnel bench --html` will not work.")
endif()
