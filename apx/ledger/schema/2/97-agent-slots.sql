-- The daemon looks for the next slots of agents each time it wakes.
CREATE INDEX agents_by_next_slot ON routines (next_slot) WHERE action = 'agent';
