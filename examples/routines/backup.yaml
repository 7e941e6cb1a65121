# A nightly backup that you hear about only when it fails, and again when it recovers.
# If the machine was off at 03:00, it runs once when it is back.
name: Backup
schedule: daily at 03:00
action: shell
timeout: 1h
# There is one archive for each day of the week, and a good one is replaced only by a whole one.
command: |
  set -e
  mkdir -p backups
  tar -czf backups/unfinished.tar.gz --exclude=./backups --exclude=./.git .
  mv backups/unfinished.tar.gz "backups/$(date +%a).tar.gz"
  du -h "backups/$(date +%a).tar.gz"
