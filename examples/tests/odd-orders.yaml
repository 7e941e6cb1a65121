# Cases for routines/odd-orders.yaml. Put both under .apc/, and run: apx test odd-orders
- name: an ordinary day
  pre_output: |
    order,product,quantity,total,status
    111,flour,2,14.00,paid
    112,yeast,1,3.50,paid
  expect: quiet
- name: a small refund
  pre_output: |
    order,product,quantity,total,status
    113,flour,1,7.00,refunded
  expect: quiet
- name: a large refund
  pre_output: |
    order,product,quantity,total,status
    114,mixer,1,900.00,refunded
    115,yeast,1,3.50,paid
  expect: notice
  mentions: ["114"]
