import asyncio

from apx.ledger import settings
from apx.ledger.batching import Batcher


def test_a_write_that_breaks_costs_no_other_in_its_batch(workspace):
    ledger = workspace.ledger

    def broken():
        settings.put(ledger, "half", "made")
        raise KeyError

    async def together():
        records = (lambda: settings.put(ledger, "before", "1"), broken, lambda: settings.put(ledger, "after", "2"))
        batcher = Batcher(ledger)
        return await asyncio.gather(*(batcher.write(each, durable=False) for each in records), return_exceptions=True)

    assert [isinstance(result, KeyError) for result in asyncio.run(together())] == [False, True, False]
    assert [settings.get(ledger, name) for name in ("before", "half", "after")] == ["1", None, "2"]
