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
foreach(name jansson zstd sqlite3 iberty dw elf z)
  find_library(STATIC_${name} lib${name}.a REQUIRED)
  list(APPEND THIRD_PARTY ${STATIC_${name}})
endforeach()

find_library(STATIC_cudart libcudart_static.a HINTS ${CUDA_INCLUDE}/.. PATH_SUFFIXES lib lib64 REQUIRED)
list(APPEND THIRD_PARTY ${STATIC_cudart} rt)

# The archives of elfutils 0.192, as in Debian 13, lack some of their own functions.
include(CheckLibraryExists)
set(CMAKE_REQUIRED_LIBRARIES ${THIRD_PARTY} m dl pthread)
check_library_exists(${STATIC_dw} dwarf_end "" STATIC_ELFUTILS_LINKS)
if(NOT STATIC_ELFUTILS_LINKS)
  list(TRANSFORM THIRD_PARTY REPLACE "/lib(dw|elf)\\.a$" "/lib\\1.so")
endif()

# One archive holds what the products share; the linker takes from it only what each one calls.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(inject/.*|osrt/.*|api/.*|cli/main.c)$")
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*.cu)
embed_kernels(fatbins ${kernels})
add_library(core STATIC ${sources} ${fatbins})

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
