# Drafts a supplier order, but only on days when something is running low.
# On other days the script prints nothing, the gate stays closed, and the run costs 0 tokens.
# Press Order on the draft to place it. The scripts and stock.csv are in examples/shop.
name: Low stock
schedule: weekdays at 09:00
pre: ./scripts/low-stock.sh
call: output
prompt: |
  These products are at or below their minimum: {{pre_output}}
  Draft a short order for the supplier that brings each back to twice its minimum.
buttons:
  Order: ./scripts/order.sh
