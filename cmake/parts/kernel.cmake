# Toolkits before CUDA 13 pack the device code in a program with LZ4.
find_library(STATIC_lz4 liblz4.a REQUIRED)
target_link_libraries(core ${STATIC_lz4})
