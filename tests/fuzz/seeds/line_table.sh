nvcc -cubin -lineinfo -arch=sm_90 -o lines.cubin "$ROOT/tests/kernels/access_patterns.cu"
