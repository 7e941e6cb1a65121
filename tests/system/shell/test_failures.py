"""Commands of the kinds that people keep in crontabs, run by the first bash on PATH."""

import asyncio
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.system.output import BoundedBuffer
from apx.system.process import Rule, run_command
from apx.system.secrets import Redactor
from apx.system.shell.checks import add_checks
from tests.runs.test_commands import site  # noqa: F401

# Each command is healthy as it is, and has one stage broken when the second text replaces the first.
CRONTAB = [
    ("tar czf backups/a.tgz data & cat logs/app.log | gzip > backups/b.gz & wait", "logs/app", "gone/app"),
    ('for d in data logs; do tar czf "backups/$d.tgz" "$d" & done\nwait\necho done', "logs", "gone"),
    ("sqlite3 -readonly shop.db .dump | gzip > backups/shop-$(date +%F).sql.gz", "shop.db", "gone.db"),
    ("tar czf backups/data.tgz data && find backups -name '*.tgz' -mtime +7 -delete; echo done", " data ", " gone "),
    ("tar cf - data | gzip -9 | split -b 1k - backups/part-", "- data", "- gone"),
    ("cd data; tar cf ../backups/data.tar .; ls ../backups", "cd data", "cd gone"),
    ("cd data && ls >> ../run.log 2>&1\necho finished", "ls ", "ls gone "),
    ("ls -t backups/* | tail -n +8 | xargs rm -f", "backups/*", "gone/*"),
    ("find logs -name '*.log' -print0 | xargs -0 gzip -k", "find logs", "find gone"),
    ("find logs -type f -exec grep -l PANIC {} + | sort", "find logs", "find gone"),
    ("find logs -type f | xargs grep PANIC | sort", "PANIC", "PANIC gone"),
    ("curl -fsS $URL/price | jq -r .price > price.txt", "/price", "/broken"),
    ("curl -fs $URL/price | jq -r .price | tee -a prices.csv", "/price", "/broken"),
    ("curl -s $URL/long | grep -m1 line | cut -c1-5", "$URL/long", "-f $URL/broken"),
    ("curl -fsS $URL/long | sed 3q | wc -l", "/long", "/broken"),
    ("python3 report.py && curl -fsS -o /dev/null $URL/price\necho sent", "report.py", "broken.py"),
    ("python3 report.py 2>&1 | tee -a run.log", "report.py", "broken.py"),
    ("python3 report.py >> run.log 2>&1; date >> run.log", "report.py", "broken.py"),
    ("python3 long.py | awk 'NR == 3 {print; exit}'", "long.py", "broken.py"),
    ("python3 long.py | sort -n | head -3", "sort -n", "sort --bad"),
    ("df -P . | awk 'NR > 1 && $5+0 > 100 {print $6}'", "-P .", "-P gone"),
    ("du -sk data/* | sort -rn | head -5", "data/*", "gone/*"),
    ("du -sk data gone 2>/dev/null | sort -rn | head -5", "sort -rn", "sorrt -rn"),
    ("ls inbox/*.csv 2>/dev/null | wc -l", "wc -l", "wc --bad"),
    ("grep -h PANIC logs/*.log | sort | uniq -c | sort -rn", "logs/", "gone/"),
    ("tail -n 100 logs/app.log | grep -i panic | grep -v known | wc -l", "app.log", "gone.log"),
    ("LC_ALL=C timeout 5 grep PANIC < logs/app.log | sort", "app.log", "gone.log"),
    ("gzip -dc backups/old.gz | cut -d, -f1 | sort -u > ids", "old.gz", "gone.gz"),
    ('n=$(grep -c PANIC logs/app.log); if [ "$n" -gt 0 ]; then echo "$n"; fi', "app.log", "gone.log"),
    ('price=`curl -fsS $URL/price | jq .price`; echo "$price"', "/price", "/broken"),
    ('echo "$(date +%F),$(wc -l < data/orders.csv)" >> counts.csv; echo ok', "orders", "gone"),
    ("export TOTAL=$(cat data/orders.csv | wc -l)\necho $TOTAL", "orders", "gone"),
    ("last=$(cat state 2>/dev/null || echo 0); echo $((last + 1)) > data/state; sync data", "data/state", "gone/state"),
    ('for f in data/*.csv; do cp "$f" backups/; done; echo copied', "backups/", "gone/"),
    ('for f in data/*; do [ -d "$f" ] && echo "$f"; done\nwc -l data/orders.csv | sort', "orders", "gone"),
    ('cat data/orders.csv | while IFS=, read -r id sum; do echo "$id" >> data/ids; done', "data/ids", "gone/ids"),
    ("n=0; while read -r line; do ((n++)); done < data/orders.csv; echo $n", "orders", "gone"),
    ("diff <(sort data/orders.csv) <(sort logs/app.log) | wc -l", "orders", "gone"),
    ("diff -u data/orders.csv logs/app.log > changes; cp data/orders.csv seen", "app.log", "gone.log"),
    ("[ -f lock ] && exit 0\ntouch lock\ntrap 'rm lock' EXIT\ncat data/* | gzip > z", "data/*", "gone/*"),
    ("command -v nosuchtool >/dev/null 2>&1 && nosuchtool\ncp -R data backups/\ntrue", "-R data", "-R gone"),
    ("rm -f tmp; mkdir data 2>/dev/null; cp data/orders.csv tmp; mv tmp backups/", "orders", "gone"),
    ("if curl -fsS $URL/price | grep -q 'sold out'; then echo gone; fi", "/price", "/broken"),
    ("curl -fsS $URL/price | gzip > z || { echo failed >&2; exit 3; }", "/price", "/broken"),
    ("{ date; cat data/orders.csv; echo end; } 2>&1 | tee report", "orders", "gone"),
    ("(cd data && tar cf - .) | (cd backups && tar xf -)", "cd data", "cd gone"),
    ("sqlite3 shop.db <<EOF | sort\nselect $(echo 1) from orders;\nEOF\necho ok", "from orders", "from gone"),
    ("cat > report <<EOF\nIt's $(wc -l data/orders.csv)\nEOF", "orders", "gone"),
    ('save() {\n  gzip < "$1" > backups/z\n  echo saved\n}\nsave data/orders.csv; echo ok', "orders", "gone"),
    ("case $(date +%u) in\n  8|9) ;;\n  *) cat data/* | gzip > z ;;\nesac", "data/*", "gone/*"),
    ("set -euo pipefail\n[ -d gone ] && rmdir gone\nsort data/orders.csv | uniq", "orders", "gone"),
    ("LC_ALL=C tr -dc a-z < /dev/urandom | head -c 12 > data/token; echo ok", "data/token", "gone/token"),
    ("git init -q repo && git -C repo status --short | wc -l", "-C repo", "-C gone"),
    ("exec 9> lock; sort data/orders.csv |\n  # the first is enough\n  head -1 \\\n  > first", "orders", "gone"),
]


@pytest.fixture
def shell(tmp_path, site):  # noqa: F811
    files = {
        "data/orders.csv": "1,20\n2,35\n",
        "logs/app.log": "started\n",
        "report.py": "print('fine')\n",
        "broken.py": "raise ValueError('no data')\n",
        "long.py": "for n in range(100_000):\n    print(n)\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    subprocess.run("mkdir backups; gzip < data/orders.csv > backups/old.gz", shell=True, cwd=tmp_path, check=True)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE orders (id)")
    env = {"PATH": os.environ["PATH"], "URL": f"http://127.0.0.1:{site.server_port}"}

    def shell(command, rule=Rule.ANY_FAILURE):
        output = BoundedBuffer(Redactor([])), BoundedBuffer(Redactor([]))
        return asyncio.run(run_command(command, folder=tmp_path, env=env, timeout=20, output=output, rule=rule))

    return shell


@pytest.mark.parametrize(("command", "healthy", "broken"), CRONTAB)
def test_an_ordinary_command_succeeds_and_fails_with_one_stage_broken(shell, command, healthy, broken):
    assert "__apx" in add_checks(command).text
    result = shell(command)
    assert (result.exit_code, result.failed_stage) == (0, None)
    for rule in (Rule.ANY_FAILURE, Rule.QUESTION):
        assert shell(command.replace(healthy, broken, 1), rule).exit_code != 0


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("cat gone | sort || echo handled", "handled"),
        ("(cat gone | sort) || echo handled", "handled"),
        ("x=$(cat gone | sort) || x=default; echo $x", "default"),
        ("cat gone && echo no || echo handled; echo on", "handled\non"),
        ("cat gone; echo $?", "1"),
        ("cat gone | sort\nif [ $? -ne 0 ]; then echo handled; fi", "handled"),
        ('cat gone | sort; echo "${PIPESTATUS[@]}"', "1 0"),
        ("if ! cat gone | grep -q x; then echo down; fi", "down"),
        ("if cat gone; then echo up; else echo down; fi", "down"),
        ("until cat up | grep -q x; do echo x > up; done; echo up", "up"),
        ("is_up() { cat gone; }; is_up || echo down", "down"),
        ("show() { echo $1 | cat; }; export -f show; bash -c 'show on'", "on"),
        ("cat gone | sort & sleep 0.1; echo on", "on"),
        ("sleep 30 & kill $!; wait; echo on", "on"),
        ("{ python3 long.py; python3 long.py; } | head -1", "0"),
        ("mkdir -p a/b && cd $_ && basename $PWD", "b"),
        ("set -- a b; for name do yes $name | head -1; done", "a\nb"),
        ("x=$(<logs/app.log); echo $x", "started"),
        (
            "IFS=:; set -u; a=(x 'y z'); echo \"${a[*]}\" | cat; [[ ab =~ ^(a|c)b$ ]]; echo ${BASH_REMATCH[1]}",
            "x:y z\na",
        ),
        ("set -e; if true; then [ -d gone ] && echo no; fi; echo on", "on"),
        (
            "echo '$(a | b)' \"a; b\" a#b $'it\\'s' ${x:-a b} $(( (1 + 2) << 1 )) | cat # c | d",
            "$(a | b) a; b a#b it's a b 6",
        ),
        ("cat <<-'A' | cat; cat <<B\n\t$(a) |\n\tA\nb\nB", "$(a) |\nb"),
        ("time -p true | true; for ((i = 0; i < 2; i++)); do echo $i; done", "0\n1"),
    ],
)
def test_a_command_that_handles_its_failure_or_uses_more_of_bash_means_what_it_says(shell, command, printed):
    result = shell(command)
    assert (result.exit_code, result.stdout.text().strip()) == (0, printed)


@pytest.mark.parametrize(
    ("command", "stage"),
    [
        ("cat gone | gzip > z && touch later", "cat gone"),
        ('echo "$(cat gone)" | cat; touch later', "cat gone"),
        ("seq 100000 | nosuchtool | cat; touch later", "nosuchtool"),
        ("python3 long.py | nosuchtool; touch later", "nosuchtool"),
        ("sh -c 'echo Broken pipe >&2; exit 1' | gzip > z", "sh -c 'echo Broken pipe >&2; exit 1'"),
        ("sh -c 'kill -9 $$' | head", "sh -c 'kill -9 $$'"),
        ("(false || exit 1); touch later", "(false || exit 1)"),
        ("exec 2>> run.log; python3 broken.py | cat; touch later", "python3 broken.py"),
        ("false | cat", "false"),
    ],
)
def test_the_stage_that_failed_is_named_and_nothing_runs_after_it(shell, tmp_path, command, stage):
    assert shell(command).failed_stage.text == stage
    assert not (tmp_path / "later").exists()


def test_a_complaint_is_not_lost_to_the_checks_of_a_later_stage(shell):
    command = "cat data/orders.csv gone | while read -r line; do echo $line | grep absent; done"
    assert shell(command, Rule.QUESTION).failed_stage.program == "cat"


def test_a_command_that_cannot_be_checked_still_fails_anywhere(shell):
    assert shell("cat gone | sort\n" + "true\n" * 10_000).exit_code == 1
    assert shell("cat gone | sort; echo " + "$(" * 50 + "echo" + ")" * 50).exit_code == 1
    assert "syntax error" in shell("if true; then").stderr.text()


_PIECES = ["a", " ", " ", "|", "||", "&&", ";", "\n", "(", ")", "$(", "{ ", "; }", '"', "'", "\\", "#", ">f", "`", "&"]


@given(st.lists(st.sampled_from([*_PIECES, "if a; then ", "; fi", "<<a\n", "! "]), max_size=8).map("".join))
def test_checks_never_make_a_valid_command_invalid(command):
    def is_valid(text):
        return subprocess.run(["bash", "-n", "-c", text], capture_output=True).returncode == 0

    assert is_valid(add_checks(command).text) or not is_valid(command)
