"""What prompt caching saves, by Anthropic's published rules, against a stand-in on loopback."""

from benchmarks.harness import Line, untimed
from tests.support.models import call
from tests.support.services.server import KEY, Services


@untimed
def caching(site):
    """The input that a 20-step run at Anthropic is billed, in tokens at the full price."""
    project = site.project()
    project.file("stock.csv", "flour,12 sacks\n" * 100)
    project.routine("long", prompt="Check the stock.", max_steps=20)
    site.configure(models={"default": {"provider": "anthropic", "name": "claude-sonnet-4-5", "api_key": KEY}})
    site.ok("apply", project.folder)
    with Services(site.folder) as services:
        site.env = {name: value for name, value in site.env.items() if not name.upper().endswith("_PROXY")}
        site.env |= services.env
        services.script(*[call("read_file", path="stock.csv")] * 19, "SKIP")
        site.command("routines", "run", "long")
    assert len(services.requests) == 20
    cache = services.cache
    yield Line("A run of 20 steps: input billed", cache.billed, "tok", cache.uncached, "uncached", target=1 / 3)


BENCHMARKS = [caching]
