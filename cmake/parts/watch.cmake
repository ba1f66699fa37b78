# The Sanitizer API's headers come with the toolkit, or from NVIDIA's wheel (scripts/setup.sh).
file(GLOB fetched ${CMAKE_SOURCE_DIR}/build/sanitizer/nvidia/cu*)
find_path(SANITIZER_INCLUDE sanitizer_patching.h HINTS ${fetched} ${CUDA_ROOT}/compute-sanitizer
          ${CUDA_ROOT} PATH_SUFFIXES include REQUIRED)
target_include_directories(core SYSTEM PUBLIC ${SANITIZER_INCLUDE})

# A patch is machine code for each architecture; the driver cannot make one from PTX.
set(machine_code ${GENCODE})
list(FILTER machine_code INCLUDE REGEX "code=sm_")
foreach(set watch count)
  embed_kernels(patches src/watch/${set}_patches.cu ${machine_code} --compile-as-tools-patch
                -I${SANITIZER_INCLUDE})
endforeach()
target_sources(core PRIVATE ${patches})

# The build tree uses the fetched library where it lies. It is never installed.
if(fetched)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
  file(CREATE_LINK ${fetched}/lib/libsanitizer-public.so
       ${CMAKE_BINARY_DIR}/lib/libsanitizer-public.so SYMBOLIC)
endif()
