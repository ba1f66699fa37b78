echo '__device__ int n = 1; __global__ void k(float4 *p, int i) { __shared__ int s[9]; s[i] = n; p->x = s[1]; }' >k.cu
nvcc -cubin -arch=sm_90 -o k.cubin k.cu
nvcc -fatbin -arch=sm_90 -Xfatbin=-compress-all -o k.fatbin k.cu
rm k.cu
