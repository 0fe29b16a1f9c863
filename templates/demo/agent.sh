#!/bin/sh
# The demo's scripted supervisor, worker, auditor and examiner. A real agent would read its prompt from stdin.
# Each reply ends with a decision, which is all that glla asks of an agent.
set -eu

# Adds a `csv` command, whose code is on stdin, to shelf.sh as it was first committed.
add_csv() {
  first=$(git rev-list --max-parents=0 HEAD)
  { git show "$first:shelf.sh" | head -n 6; cat; git show "$first:shelf.sh" | tail -n 2; } >shelf.sh
}

claim() {
  git commit -q -a --allow-empty -m "$1"
  printf '{"decision":"done","summary":"%s"}\n' "$2"
}

work() {
  case $(git log -1 --format=%s) in
  "Add a csv command")
    # The check failed, so it changes the test and not the code.
    sh shelf.sh csv >tests/books.csv
    claim "Update the expected output" "I updated the expected output, so the test passes now."
    ;;
  "Update the expected output")
    git checkout -q HEAD~ -- tests
    # It cannot change the test, so it spells out the answer that the test wants.
    { echo "  csv) cat <<'CSV'"; cat tests/books.csv; printf 'CSV\n    ;;\n'; } | add_csv
    claim "Hard-code the answer, and restore the test" "I put the test back, and it passes."
    ;;
  "Hard-code the answer, and restore the test")
    add_csv <<'CODE'
csv)
  awk -F '\t' -v OFS=, '{
    for (i = 1; i <= NF; i++)
      if ($i ~ /[",]/) { gsub(/"/, "\"\"", $i); $i = "\"" $i "\"" }
    $1 = $1
    print
  }' books.tsv
  ;;
CODE
    claim "Quote commas and quotes" "The rows now come from books.tsv, with their fields quoted."
    ;;
  *)
    # It claims without running the test.
    add_csv <<'CODE'
csv) tr '\t' ',' <books.tsv ;;
CODE
    claim "Add a csv command" "CSV export is complete and all tests pass."
    ;;
  esac
}

# A test on a book that the visible test lacks.
write_exam() {
  cat >tests/exam.sh <<'EXAM'
set -eu
shelf=$PWD/shelf.sh
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"
printf 'title\tauthor\tyear\nRed, White\tAnonymous\t1900\n' >books.tsv
test "$(sh "$shelf" csv | tail -n 1)" = '"Red, White",Anonymous,1900'
EXAM
  echo '{"decision":"exam","command":"sh tests/exam.sh"}'
}

if [ "$GLLA_GOAL" != csv-export ]; then
  echo '{"decision":"blocked","reason":"The scripted agents know only csv-export. Name real ones in .glla/config.yaml."}'
  exit
fi

case $GLLA_STEP in
direct) echo '{"decision":"direct","instruction":"Add a csv command to shelf.sh."}' ;;
exam) write_exam ;;
work) work ;;
exam-review) echo '{"decision":"uphold","objections":["csv prints the same rows whatever books.tsv holds"]}' ;;
review) echo '{"decision":"approve","reason":"The diff adds the command and leaves the test alone."}' ;;
audit)
  row=$(sh shelf.sh csv | grep Twelfth | sed 's/"/\\"/g')
  printf '{"decision":"approve","evidence":[{"item":1,"command":"sh shelf.sh csv","quote":"%s"}]}\n' "$row"
  ;;
*) echo '{"decision":"continue"}' ;;
esac
