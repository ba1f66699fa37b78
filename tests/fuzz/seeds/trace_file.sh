for name in bad_launch graph idle managed plain rank0; do
    "$BUILD/fuzz/unpack_trace" <"$ROOT/tests/data/$name.gpulap" >"$name"
done
"$BUILD/fuzz/unpack_trace" <"$ROOT/tests/data/ranges.gpulap" >ranges
truncate -s '<8000' ranges
cp "$ROOT/tests/data/plain.gpulap" packed
