# Warns when a disk is nearly full. No model is involved.
name: Disk space
schedule: daily at 10:00
pre: |
  df -P / "$HOME" | awk 'NR > 1 && $5 + 0 >= 90 && !seen[$6]++ { print $6 " is " $5 " full" }'
call: output
action: message
text: |
  Running out of space:
  {{pre_output}}
