#!/bin/sh
# Stands in for your way of ordering, such as a mail to the supplier. The notice that you pressed is in $APX_NOTICE.
set -eu
printf '%s\n%s\n\n' "$(date)" "$APX_NOTICE" >> supplier-orders.txt
echo "The order is in supplier-orders.txt."
