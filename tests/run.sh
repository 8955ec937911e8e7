#!/bin/sh
# Builds and runs the given cmocka programs, then pytest, and ends with one line of totals.
# With ONLY set, pytest runs the tests that have one of its words in their file or name.
set -u

results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
passed=0 failed=0 skipped=0

count() {
    grep -c "$1" "$results/output"
}

keywords=$(echo "$ONLY" | sed 's/ / or /g')
pytest_files=tests
if [ -n "$ONLY" ]; then
    "$PYTHON" -m pytest -q --collect-only -k "$keywords" >"$results/output"
    case $? in
    0 | 5) ;; # 5 means that nothing matched.
    *) cat "$results/output" && exit 1 ;;
    esac
    pytest_files=$(sed -n 's/::.*//p' "$results/output" | grep '^tests/' | sort -u)
fi

if [ -n "$pytest_files" ]; then
    $MAKE -s -j"$JOBS" test-programs || exit
elif [ $# != 0 ]; then
    $MAKE -s -j"$JOBS" "$@" || exit
else
    echo "No test matches ONLY='$ONLY'" >&2
    exit 1
fi

# shellcheck disable=SC2016 # the inner shell expands these
echo "$@" | CMOCKA_MESSAGE_OUTPUT=subunit xargs -r -n 1 -P "$JOBS" sh -c \
    'mkdir -p "$0/$1"; timeout 600 "$1" >"$0/$1/output" 2>&1; echo $? >"$0/$1/status"' "$results"

for program in "$@"; do
    mv "$results/$program/output" "$results/output" || exit
    status=$(cat "$results/$program/status")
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

status=0
touch "$results/pytest.xml"
if [ -n "$pytest_files" ]; then
    # Under PYTHONDONTWRITEBYTECODE, each of a thousand commands would compile its modules again.
    "$PYTHON" -m compileall -q tools/ucbench || exit
    # Two workers for each CPU, since many tests wait for a console or a mock.
    # shellcheck disable=SC2086 # one word for each file
    "$PYTHON" -m pytest -q -n $((2 * JOBS)) -k "$keywords" --junit-xml="$results/pytest.xml" \
        $pytest_files
    status=$?
fi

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
