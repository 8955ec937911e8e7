#!/bin/sh
# Runs the given cmocka programs, then pytest, and ends with one line of totals.
set -u

results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
passed=0 failed=0 skipped=0

count() {
    grep -c "$1" "$results/output"
}

for program in "$@"; do
    CMOCKA_MESSAGE_OUTPUT=subunit timeout 600 "$program" >"$results/output" 2>&1
    status=$?
    failures=$(count '^\(failure\|error\): ')
    # A crash or a sanitizer report fails the program without failing one of its cases.
    if [ "$status" != 0 ] && [ "$failures" = 0 ]; then failures=1; fi
    if [ "$failures" != 0 ]; then cat "$results/output"; fi
    echo "$program: $(count '^success: ') ok, $failures failing"
    grep -i '^skip' "$results/output"
    passed=$((passed + $(count '^success: ')))
    skipped=$((skipped + $(count '^skip: ')))
    failed=$((failed + failures))
done

"$PYTHON" -m pytest -q -n "$JOBS" --junit-xml="$results/pytest.xml"
status=$?

total() {
    value=$(sed -n "s/.*<testsuite [^>]*$1=\"\([0-9]*\)\".*/\1/p" "$results/pytest.xml")
    echo "${value:-0}"
}

failures=$(($(total failures) + $(total errors)))
passed=$((passed + $(total tests) - failures - $(total skipped)))
skipped=$((skipped + $(total skipped)))
if [ "$status" != 0 ] && [ "$failures" = 0 ]; then failures=1; fi
failed=$((failed + failures))

echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ]
