"$BUILD/bin/gpulap" report "$ROOT/tests/data/bad_launch.gpulap" --format json >trace.json
