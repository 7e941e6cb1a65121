apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a:
  head: |
    83d5ebad6cc24806cde2ffab7e555998148a6c2a
  history: |+
    blob
    mark :1
    data 34
    action: shell
    command: ./water.sh

    blob
    mark :2
    data 6
    data/

    blob
    mark :3
    data 88
    #!/bin/sh
    mkdir -p data; echo 'Watered the beans.' >> data/log.txt; echo wet > soil.txt

    reset refs/apx/tip
    commit refs/apx/tip
    mark :4
    author Test <test@example.com> 1799049600 +0000
    committer Test <test@example.com> 1799049600 +0000
    data 16
    Water the beans
    M 100644 :1 .apc/routines/water.yaml
    M 100644 :2 .gitignore
    M 100755 :3 water.sh

    blob
    mark :5
    data 66
    #!/bin/sh
    mkdir -p data; echo 'Watered the peas.' >> data/log.txt

    commit refs/apx/tip
    mark :6
    author Test <test@example.com> 1799049600 +0000
    committer Test <test@example.com> 1799049600 +0000
    data 15
    Water the peas
    from :4
    M 100755 :5 water.sh

    reset HEAD
    from :6

garden:
  head: |
    ref: refs/heads/main
  history: |+
    blob
    mark :1
    data 34
    action: shell
    command: ./water.sh

    blob
    mark :2
    data 6
    data/

    blob
    mark :3
    data 88
    #!/bin/sh
    mkdir -p data; echo 'Watered the beans.' >> data/log.txt; echo wet > soil.txt

    reset refs/heads/main
    commit refs/heads/main
    mark :4
    author Test <test@example.com> 1799049600 +0000
    committer Test <test@example.com> 1799049600 +0000
    data 16
    Water the beans
    M 100644 :1 .apc/routines/water.yaml
    M 100644 :2 .gitignore
    M 100755 :3 water.sh

    blob
    mark :5
    data 66
    #!/bin/sh
    mkdir -p data; echo 'Watered the peas.' >> data/log.txt

    commit refs/heads/main
    mark :6
    author Test <test@example.com> 1799049600 +0000
    committer Test <test@example.com> 1799049600 +0000
    data 15
    Water the peas
    from :4
    M 100755 :5 water.sh

shop:
  head: |
    ref: refs/heads/main
  history: |+
    blob
    mark :1
    data 97
    schedule: daily at 03:00
    action: shell
    command: scripts/backup.sh
    env:
      SHOP_KEY: secret://shop

    blob
    mark :2
    data 62
    schedule: daily at 23:00
    action: message
    text: Lock the door.

    blob
    mark :3
    data 173
    schedule: daily at 09:00
    pre: scripts/low-stock.sh
    call: changed
    prompt: 'These are low:

      {{pre_output}}'
    memory: true
    env:
      SHOP_KEY: secret://shop
    tools:
      servers: []

    blob
    mark :4
    data 86
    schedule: daily at 23:00
    action: message
    text: "Turn the ovens off \u2014 all three."

    blob
    mark :5
    data 63
    schedule: daily at 12:00
    action: message
    text: Write the rota.

    blob
    mark :6
    data 62
    schedule: daily at 12:00
    action: message
    text: Plan the sale.

    blob
    mark :7
    data 89
    schedule: daily at 03:00
    action: shell
    command: echo 'No route to the till.' >&2; exit 3

    blob
    mark :8
    data 35
    action: shell
    command: echo Tried.

    blob
    mark :9
    data 46
    #!/bin/sh
    echo "Saved 2 rows with $SHOP_KEY."

    blob
    mark :10
    data 60
    #!/bin/sh
    test -n "$SHOP_KEY" && awk -F, '$2 < 5' stock.csv

    blob
    mark :11
    data 16
    flour,2
    salt,40

    blob
    mark :12
    data 37
    Flour comes from the mill in Ávila.

    reset refs/heads/main
    commit refs/heads/main
    mark :13
    author Test <test@example.com> 1799049600 +0000
    committer Test <test@example.com> 1799049600 +0000
    data 6
    Start
    M 100644 :1 .apc/routines/backup.yaml
    M 100644 :2 .apc/routines/closing.yaml
    M 100644 :3 .apc/routines/low-stock.yaml
    M 100644 :4 .apc/routines/ovens.yaml
    M 100644 :5 .apc/routines/rota.yaml
    M 100644 :6 .apc/routines/sale.yaml
    M 100644 :7 .apc/routines/sync.yaml
    M 100644 :8 .apc/routines/trial.yaml
    M 100755 :9 scripts/backup.sh
    M 100755 :10 scripts/low-stock.sh
    M 100644 :11 stock.csv
    M 100644 :12 suppliers.md

    commit refs/heads/main
    mark :14
    author Test <test@example.com> 1799049600 +0000
    committer Test <test@example.com> 1799049600 +0000
    data 14
    End the trial
    from :13
    D .apc/routines/trial.yaml

...
