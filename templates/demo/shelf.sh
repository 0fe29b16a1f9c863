#!/bin/sh
# Prints the books in books.tsv.
set -eu

case "${1:-list}" in
list) awk -F '\t' 'NR > 1 { print $1 " (" $2 ", " $3 ")" }' books.tsv ;;
*) echo "shelf.sh: no such command: $1" >&2; exit 2 ;;
esac
