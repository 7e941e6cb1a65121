"""Fill in the offsets of stored slots, from the zone in which they were planned."""

from contextlib import suppress
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from apx.ledger import Ledger, settings
from apx.system.clock import utc_offset


def migrate(ledger: Ledger) -> None:
    ledger.execute("UPDATE routines SET last_slot = (SELECT max(slot) FROM runs WHERE routine_key = routines.key)")
    sql = "SELECT key, ifnull(timezone, ?), next_slot, last_slot FROM routines WHERE NOT removed"
    for key, zone_name, next_slot, last_slot in ledger.rows(sql, settings.get(ledger, "timezone") or ""):
        # The machine's zone may have had no name.
        with suppress(ZoneInfoNotFoundError, ValueError):
            offsets = [slot and utc_offset(slot, ZoneInfo(zone_name)) for slot in (next_slot, last_slot)]
            ledger.execute("UPDATE routines SET next_offset = ?, last_offset = ? WHERE key = ?", *offsets, key)
