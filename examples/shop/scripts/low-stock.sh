#!/bin/sh
# Prints each product of stock.csv that is at or below its minimum, and nothing when there is none.
awk -F, 'NR > 1 && NF >= 3 && $2 + 0 <= $3 + 0 { print $1 ": " $2 + 0 " left, minimum " $3 + 0 }' stock.csv
