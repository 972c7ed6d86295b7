# `cpack` makes a .deb and a .tar.gz of the installed tree. PreparePackage.cmake holds what differs between them.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME runnel)
set(CPACK_PACKAGE_FILE_NAME runnel-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Runnel authors" CACHE STRING "The maintainer of the packages")
set(CPACK_PACKAGE_DESCRIPTION "A C++20 library and tools that run kernels over arrays as fragment shaders,
compute shaders or native code. They also run BrookGPU and Brook+ programs.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build" "^${PROJECT_BINARY_DIR}/")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/PreparePackage.cmake)

# One file from each project whose code is compiled into Runnel's, by which its licence is found.
set(CPACK_RUNNEL_EMBEDDED ${RUNNEL_SHADERC} ${RUNNEL_GLSLANG_LIMITS} ${SPIRV-Tools_CONFIG} ${RUNNEL_GLAD} ${CLI11_CONFIG}
                          ${RUNNEL_SPIRV_CROSS} ${nlohmann_json_CONFIG} ${fmt_CONFIG} ${TBB_CONFIG} ${RUNNEL_CHART_JS})
list(FILTER CPACK_RUNNEL_EMBEDDED EXCLUDE REGEX "-NOTFOUND$")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What dpkg-shlibdeps cannot see: EGL and LLVM are loaded at run time, and `runnel run` starts a compiler.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libegl1, libgl1-mesa-dri, g++ (>= 4:11) | clang (>= 1:14), \
libllvm15 | libllvm16 | libllvm17 | libllvm18 | libllvm19 | libllvm20 | libllvm21 | libllvm22")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, make, pkg-config")

include(CPack)
