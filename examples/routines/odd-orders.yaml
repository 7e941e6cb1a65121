# Has the agent read the latest orders and speak only if one looks wrong.
# With `call: new` it is sent only the lines that it has not seen.
name: Odd orders
schedule: daily at 08:00
pre: sed 1d orders.csv | tail -n 200
call: new
prompt: |
  Here are new lines of orders.csv (order, date, product, quantity, total, status): {{pre_output}}
  Look for a refund over 200, a declined payment, or a quantity far above what that product usually sells.
  Give one line for each, with the order's number. If there are none, answer SKIP.
