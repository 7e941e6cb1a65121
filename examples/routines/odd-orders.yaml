# Has the agent read the latest orders and speak only if one looks wrong.
# `call: changed` spares the model a list that it has seen, and `memory` keeps it from repeating itself.
name: Odd orders
schedule: daily at 08:00
pre: head -n 1 orders.csv && sed 1d orders.csv | tail -n 200
call: changed
memory: true
prompt: |
  Here are the latest orders: {{pre_output}}
  Look at those since {{last_success}} for a refund over 200, a declined payment,
  or a quantity far above what that product usually sells.
  Give one line for each, with the order's number. If there are none, answer SKIP.
