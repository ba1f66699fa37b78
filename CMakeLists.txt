cmake_minimum_required(VERSION 3.20)
project(gpulap VERSION 0.1.0 LANGUAGES C)

option(GPULAP_TESTS "Build the tests, examples and benchmarks" OFF)
option(GPULAP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(GPULAP_WERROR "Treat the compiler's warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build tree has the shape of an installed one, so the tool runs from either.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
set(GENERATED ${CMAKE_BINARY_DIR}/generated)

if(SKBUILD)
  include(cmake/wheel_setup.cmake)
endif()
include(cmake/cuda.cmake)
include(cmake/registry.cmake)

add_compile_definitions(_GNU_SOURCE GPULAP_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers -fwrapv
                    -ffunction-sections -fdata-sections -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=
                    $<$<BOOL:${GPULAP_WERROR}>:-Werror>)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
if(GPULAP_SANITIZE)
  add_compile_options(-g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(src include ${GENERATED})
include_directories(SYSTEM ${CUDA_INCLUDE} ${CUPTI_INCLUDE})
link_libraries(m dl pthread)

# Linked statically, so that an installed gpulap needs nothing but libc.
foreach(name jansson yajl_s zstd sqlite3 iberty dw elf z)
  find_library(STATIC_${name} lib${name}.a REQUIRED)
  list(APPEND THIRD_PARTY ${STATIC_${name}})
endforeach()

find_library(STATIC_cudart libcudart_static.a HINTS ${CUDA_INCLUDE}/.. ${CUDA_ROOT}
             PATH_SUFFIXES lib lib64 REQUIRED)
list(APPEND THIRD_PARTY ${STATIC_cudart} rt)

# The archives of elfutils 0.192, as in Debian 13, lack some of their own functions.
include(CheckLibraryExists)
set(CMAKE_REQUIRED_LIBRARIES ${THIRD_PARTY} m dl pthread)
check_library_exists(${STATIC_dw} dwarf_end "" STATIC_ELFUTILS_LINKS)
if(NOT STATIC_ELFUTILS_LINKS)
  list(TRANSFORM THIRD_PARTY REPLACE "/lib(dw|elf)\\.a$" "/lib\\1.so")
endif()

# Three archives, each on top of the one before. A product links only the one that is meant for it,
# so that a call to anything else is a link error.
#   injected_core  for code that lives in users' processes: it needs nothing but libc, and never exits
#   library_core   for libgpulap, which may also use jansson
#   core           for the command, whose allocators end the process when memory runs out
file(GLOB injected_sources CONFIGURE_DEPENDS src/base/sockets.c src/base/status.c
     src/base/system_files.c src/base/text.c src/gpu/cupti_loader.c src/gpu/driver.c
     src/snapshot/*.c src/trace/calls.c src/trace/format.c src/trace/module_version.c
     src/trace/notes.c src/trace/python_lines.c
     src/trace/shared_window.c src/trace/source_path.c src/trace/spool_request.c)
file(GLOB library_sources CONFIGURE_DEPENDS src/base/new_file.c src/base/paths.c
     src/gpu/architecture.c src/gpu/attributes.c src/gpu/facts.c src/gpu/nvml.c src/measure/*.c
     src/render/json.c src/render/number.c src/render/view.c src/table/result.c src/table/table.c
     src/table/specs/samples.c src/table/specs/timings.c)
file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS src/*.c src/*.cu)
list(FILTER tool_sources EXCLUDE REGEX "/src/(inject/.*|api/.*|measure/.*|cli/main.c|.*_patches.cu)$")
list(REMOVE_ITEM tool_sources ${injected_sources} ${library_sources})

add_library(injected_core STATIC ${injected_sources})
add_library_with_kernels(library_core STATIC ${library_sources} src/measure/engine_kernels.cu)
add_library_with_kernels(core STATIC ${tool_sources})
target_link_libraries(library_core injected_core ${STATIC_jansson})
target_link_libraries(core library_core)

add_executable(gpulap src/cli/main.c)
target_link_libraries(gpulap core ${THIRD_PARTY})
install(TARGETS gpulap RUNTIME DESTINATION bin)

# Each further product, and each further step of the build, describes itself.
file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
foreach(part ${parts})
  include(${part})
endforeach()
if(GPULAP_TESTS)
  add_subdirectory(tests)
endif()
