number=0
for line in 'cdiv(TILE * N, 3) ** 2 > 1 ? sizeof(float4) : -0.5f' '(half)rand(0,N)[1<<N]+PADDING' \
    'k<<<dim3(N,2), TILE, block.x*4>>>' 'X=1:64:*2,N,float' 'N,TILE'; do
    { echo "$line"; echo 'typedef int N; enum { N = 2 };'; head -c 700 "$ROOT/tests/kernels/tunable.cu"; } >$((++number)).txt
done
