apx-home:
  mode: '755'
apx-home/config.yaml:
  mode: '644'
  text: |
    channels:
      phone:
        api_url: $TELEGRAM
        chat_id: '1234'
        token: 123456:AAH-loopback-bot-token
        type: telegram
    machine: back-office
    models:
      default:
        base_url: $MODEL
        name: scripted
        provider: openai
    timezone: UTC
apx-home/home:
  mode: '755'
apx-home/home/.apc:
  mode: '755'
apx-home/home/.apc/routines:
  mode: '755'
apx-home/home/.apc/routines/morning-brief.yaml:
  mode: '644'
  text: |
    name: Morning brief
    enabled: false
    schedule: weekdays at 08:30
    prompt: Load the daily-brief skill and follow it for today.
apx-home/state:
  mode: '700'
apx-home/state/.gitignore:
  mode: '644'
  text: |
    *
apx-home/state/clones:
  mode: '755'
apx-home/state/clones/$CLONE:
  mode: '755'
apx-home/state/clones/$CLONE/.lock:
  mode: '644'
  text: ''
apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a:
  mode: '755'
apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a/.apc:
  mode: '755'
apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a/.apc/routines:
  mode: '755'
apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a/.apc/routines/water.yaml:
  mode: '644'
  text: |
    action: shell
    command: ./water.sh
apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a/.gitignore:
  mode: '644'
  text: |
    data/
apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a/data:
  mode: '755'
apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a/data/log.txt:
  mode: '644'
  text: |
    Watered the beans.
    Watered the peas.
apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a/soil.txt:
  mode: '644'
  text: |
    wet
apx-home/state/clones/$CLONE/83d5ebad6cc24806cde2ffab7e555998148a6c2a/water.sh:
  mode: '755'
  text: |
    #!/bin/sh
    mkdir -p data; echo 'Watered the peas.' >> data/log.txt
apx-home/state/extensions:
  mode: '755'
apx-home/state/extensions/daily-brief:
  mode: '755'
apx-home/state/extensions/daily-brief/copies:
  mode: '755'
apx-home/state/extensions/daily-brief/copies/a90e470709c2ca0a-05bd5811:
  mode: '755'
apx-home/state/extensions/daily-brief/copies/a90e470709c2ca0a-05bd5811/apx-extension.json:
  mode: '644'
  text: |
    {
      "id": "daily-brief",
      "name": "Daily brief",
      "version": "1.0.0",
      "description": "A short morning brief: open tasks, what is due, what others owe you.",
      "skills": "skills",
      "routines": [
        {
          "name": "Morning brief",
          "schedule": "weekdays at 08:30",
          "prompt": "Load the daily-brief skill and follow it for today."
        }
      ]
    }
apx-home/state/extensions/daily-brief/copies/a90e470709c2ca0a-05bd5811/skills:
  mode: '755'
apx-home/state/extensions/daily-brief/copies/a90e470709c2ca0a-05bd5811/skills/daily-brief:
  mode: '755'
apx-home/state/extensions/daily-brief/copies/a90e470709c2ca0a-05bd5811/skills/daily-brief/SKILL.md:
  mode: '644'
  text: |
    ---
    name: daily-brief
    description: Turns the owner's tasks and commitments into a brief that can be read over a coffee.
    ---

    The owner reads this on a phone before work starts, and wants to know what cannot wait.

    Get the facts from `task_list`. Call it twice: once as it is, and once with `commitments: true` for the promises
    made to and by other people. Mention nothing that these two lists do not hold.

    A morning is quiet when no item is late, due today or waiting on the owner. On a quiet morning, your whole answer is
    SKIP.

    On any other, give one line to each item that matters, the most pressing first:

    - Late items, with how late they are.
    - Items due today.
    - Items that are stuck until the owner acts.

    Name the person on every commitment, and make clear which of the two owes it. Close with a count of the open tasks that
    you left out. Eight lines is the most; use the language that the tasks are written in, and leave out any greeting.
apx-home/state/extensions/daily-brief/data:
  mode: '755'
apx-home/state/extensions/daily-brief/logs:
  mode: '755'
apx-home/state/ledger.lock:
  mode: '644'
  text: ''
apx-home/state/processes:
  mode: '755'
apx-home/state/reconcile.lock:
  mode: '644'
  text: ''
apx-home/state/secrets:
  mode: '755'
apx-home/state/secrets/shop:
  mode: '600'
  text: not-a-real-shop-key
daily-brief:
  mode: '775'
daily-brief/apx-extension.json:
  mode: '664'
  text: |
    {
      "id": "daily-brief",
      "name": "Daily brief",
      "version": "1.0.0",
      "description": "A short morning brief: open tasks, what is due, what others owe you.",
      "skills": "skills",
      "routines": [
        {
          "name": "Morning brief",
          "schedule": "weekdays at 08:30",
          "prompt": "Load the daily-brief skill and follow it for today."
        }
      ]
    }
daily-brief/skills:
  mode: '775'
daily-brief/skills/daily-brief:
  mode: '775'
daily-brief/skills/daily-brief/SKILL.md:
  mode: '664'
  text: |
    ---
    name: daily-brief
    description: Turns the owner's tasks and commitments into a brief that can be read over a coffee.
    ---

    The owner reads this on a phone before work starts, and wants to know what cannot wait.

    Get the facts from `task_list`. Call it twice: once as it is, and once with `commitments: true` for the promises
    made to and by other people. Mention nothing that these two lists do not hold.

    A morning is quiet when no item is late, due today or waiting on the owner. On a quiet morning, your whole answer is
    SKIP.

    On any other, give one line to each item that matters, the most pressing first:

    - Late items, with how late they are.
    - Items due today.
    - Items that are stuck until the owner acts.

    Name the person on every commitment, and make clear which of the two owes it. Close with a count of the open tasks that
    you left out. Eight lines is the most; use the language that the tasks are written in, and leave out any greeting.
garden:
  mode: '755'
garden/.apc:
  mode: '755'
garden/.apc/routines:
  mode: '755'
garden/.apc/routines/water.yaml:
  mode: '644'
  text: |
    action: shell
    command: ./water.sh
garden/.gitignore:
  mode: '644'
  text: |
    data/
garden/water.sh:
  mode: '755'
  text: |
    #!/bin/sh
    mkdir -p data; echo 'Watered the peas.' >> data/log.txt
lab:
  mode: '755'
lab/.apc:
  mode: '755'
lab/.apc/mcps.json:
  mode: '644'
  text: '{"mcpServers": {"files": {"command": "python3", "args": ["server.py"]}}}'
lab/.apc/routines:
  mode: '755'
lab/.apc/routines/planted.yaml:
  mode: '644'
  text: |
    action: shell
    command: echo Planted.
lab/.apc/routines/tidy.yaml:
  mode: '644'
  text: |
    prompt: Tidy the lab.
lab/server.py:
  mode: '644'
  text: |
    import json, pathlib, sys

    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        if request["method"] == "initialize":
            about = {"name": "files", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        elif request["method"] == "tools/list":
            result = {"tools": [{"name": "save", "description": "Save a file.", "inputSchema": {"type": "object"}}]}
        else:
            arguments = request["params"]["arguments"]
            pathlib.Path(arguments["path"]).write_text(arguments["text"])
            result = {"content": [{"type": "text", "text": "Saved."}]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
shop:
  mode: '755'
shop/.apc:
  mode: '755'
shop/.apc/routines:
  mode: '755'
shop/.apc/routines/backup.yaml:
  mode: '644'
  text: |
    schedule: daily at 03:00
    action: shell
    command: scripts/backup.sh
    env:
      SHOP_KEY: secret://shop
shop/.apc/routines/closing.yaml:
  mode: '644'
  text: |
    schedule: daily at 23:00
    action: message
    text: Lock the door.
shop/.apc/routines/low-stock.yaml:
  mode: '644'
  text: |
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
shop/.apc/routines/ovens.yaml:
  mode: '644'
  text: |
    schedule: daily at 23:00
    action: message
    text: "Turn the ovens off \u2014 all three."
shop/.apc/routines/rota.yaml:
  mode: '644'
  text: |
    schedule: daily at 12:00
    action: message
    text: Write the rota.
shop/.apc/routines/sale.yaml:
  mode: '644'
  text: |
    schedule: daily at 12:00
    action: message
    text: Plan the sale.
shop/.apc/routines/sync.yaml:
  mode: '644'
  text: |
    schedule: daily at 03:00
    action: shell
    command: echo 'No route to the till.' >&2; exit 3
shop/scripts:
  mode: '755'
shop/scripts/backup.sh:
  mode: '755'
  text: |
    #!/bin/sh
    echo "Saved 2 rows with $SHOP_KEY."
shop/scripts/low-stock.sh:
  mode: '755'
  text: |
    #!/bin/sh
    test -n "$SHOP_KEY" && awk -F, '$2 < 5' stock.csv
shop/stock.csv:
  mode: '644'
  text: |
    flour,2
    salt,40
shop/suppliers.md:
  mode: '644'
  text: |
    Flour comes from the mill in Ávila.
