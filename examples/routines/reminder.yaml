# A plain reminder. As an anchor it arrives on time, even in quiet hours or past the daily cap.
name: Put the bins out
schedule: mon, thu at 22:15
action: message
text: The bins go out tonight.
anchor: true
# There is no use in hearing this the next morning, if the laptop was asleep.
catch_up: 2h
