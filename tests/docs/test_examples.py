"""The manual's examples work. Each page is followed from the top, in a home of its own.

`sh` and `console` lines are typed, `python` is executed, and `yaml`, `json` and `markdown` go to their real loaders.
Only `text` is left alone. `unrun.py` lists what is merely parsed. `pytest -rP` shows what was done with each example.
"""

import gc
import re
import shutil
from contextlib import chdir
from functools import partial

import pytest

from housecall.signals.live.kubernetes import access
from tests.docs import loaders, unrun
from tests.docs.blocks import PAGES, ROOT, blocks_of
from tests.docs.desk import furnish
from tests.docs.fence import Fence
from tests.docs.parsing import parse_block, parse_line
from tests.docs.reader import Reader
from tests.docs.stack import shop_stack
from tests.servers.stand_in import stand_in

SHELL = ("sh", "console")
AMBIENT = ("KUBERNETES_SERVICE_HOST", "HOUSECALL_DATABASE_URL", "HOUSECALL_TOKEN", "FORCE_COLOR", "SSH_AUTH_SOCK")
PROXIES = [case(f"{each}_proxy") for each in ("http", "https", "all") for case in (str.lower, str.upper)]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The servers, and the home and folder that each page gets a copy of."""
    servers, home, folder = (tmp_path_factory.mktemp(name) for name in ("servers", "home", "folder"))
    with shop_stack(servers) as stack, pytest.MonkeyPatch.context() as patch:
        for name in (*AMBIENT, *PROXIES):
            patch.delenv(name, raising=False)
        patch.setattr(access, "SERVICE_ACCOUNT", servers / "account")
        patch.setattr("housecall.cli.control.CHECKED_WORLDS", 2)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
        patch.setenv("KUBECONFIG", stack.kubeconfig)
        patch.setenv("HOUSECALL_HOME", str(home))
        with chdir(folder), Fence([*stack.urls.values(), *stack.others]).up():
            furnish(folder, home, stack)
        thresholds = gc.get_threshold()
        gc.set_threshold(50_000, 5, 2)  # as the command does
        yield stack, folder, home
        gc.set_threshold(*thresholds)


@pytest.fixture
def reader(prepared, home, tmp_path):
    stack, folder, furnished = prepared
    shutil.copytree(furnished, home, dirs_exist_ok=True)
    stack.reset()
    with Reader(stack, shutil.copytree(folder, tmp_path / "folder"), home).reading() as reader:
        yield reader


def steps(text, reader, scratch):
    """For each example: how it is checked, its text, and the check."""
    for number, block in enumerate(blocks_of(text)):
        if block.language in SHELL:
            for line in block.lines:
                how, check = ("parsed", parse_line) if unrun.reason(line) else ("run", reader.type)
                yield how, line, partial(check, line)
        elif unrun.reason(block.text) and block.language != "text":
            yield "parsed", block.text, partial(parse_block, block)
        elif block.language == "python":
            yield "run", block.text, partial(reader.execute, block.text)
        elif block.language in ("yaml", "json", "markdown"):
            yield "loaded", block.text, partial(loaders.load, block, scratch / f"block-{number}")
        elif block.language != "text":
            yield "refused", block.text, partial(_unknown, block.language)


def _unknown(language):
    raise AssertionError(f"nothing checks a block of {language!r}; mark output and sketches as `text`")


def failures(text, reader, scratch):
    found = []
    for how, example, check in steps(text, reader, scratch):
        print(f"{how}: {example.splitlines()[0]}")
        try:
            check()
        except Exception as error:  # noqa: BLE001 - one run names every example that fails
            found.append(f"{example}\n    {type(error).__name__}: {error}")
    return found


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of((ROOT / page).read_text())])
def test_the_examples_of_a_page_work(page, reader, tmp_path):
    if found := failures((ROOT / page).read_text(), reader, tmp_path):
        pytest.fail("\n\n".join(found), pytrace=False)


WRONG = (
    ("sh", "housecall show nothing"),
    ("sh", "housecall runs --json | jq .["),
    ("sh", "housecall runs && housecall diagnose --servce cart"),
    ("sh", "wget notes.txt"),
    ("console", "$ housecall skills renew\nIts output"),
    ("sh", "housecall serve --prot 80"),
    ("sh", "make nothing"),
    ("sh", "pip install 'housecall[shh]'"),
    ("sh", "python -m benchmarks.gate --dada DIR"),
    ("sh", "kubectl apply -f deploy/nothing.yaml"),
    ("python", "import housecall\nhousecall.diagnos()"),
    ("yaml", "policy: {allow: [{actions: '*'}]}"),
    ("yaml", "sources: {metrics: {type: prometheus}}"),
    ("yaml", "devices: {web-1: {shell: {hots: web-1}}}"),
    ("yaml", "checks: [{id: a, when: {kind: metric.cpus}, weight: 1, summary: It is busy.}]"),
    ("yaml", "format: 1\nactions: {shop.deploy: {description: Deploy}}"),
    ("yaml", "format: 1\nsteps: [{action: kubernetes.rolback}]"),
    ("yaml", "something: else"),
    ("json", '{"query": "Why?", "score": {"small": 7}}'),
    ("toml", "a = 1"),
)


def test_a_wrong_example_of_each_kind_fails(reader, tmp_path):
    page = "".join(f"```{language}\n{text}\n```\n" for language, text in WRONG)
    failed = [each.splitlines()[0] for each in failures(page, reader, tmp_path)]
    assert failed == [text.removeprefix("$ ").splitlines()[0] for _, text in WRONG]


def test_an_example_reaches_no_server_but_those_that_are_set_up_for_it(reader, tmp_path):
    with stand_in(lambda asked: {}) as other:
        (reader.folder / "other.yaml").write_text(
            f"sources: {{metrics: {{type: prometheus, url: '{other.url}', retries: 0}}}}"
        )
        page = (
            f"```sh\nhousecall doctor --config other.yaml\ncurl {other.url}\n```\n"
            f"```python\nimport contextlib, socket\nwith contextlib.suppress(OSError):\n"
            f"    socket.socket().connect(('127.0.0.1', {other.url.rpartition(':')[2]}))\n```\n"
        )
        found = failures(page, reader, tmp_path)
    assert [bool(re.search("tried to reach|may not reach", each)) for each in found] == [True] * 3
    assert other.asked == []


def test_every_reason_for_not_running_is_still_needed():
    blocks = [block for page in PAGES for block in blocks_of((ROOT / page).read_text())]
    examples = [each for block in blocks for each in (block.lines if block.language in SHELL else [block.text])]
    assert set(unrun.UNRUN.values()) - set(map(unrun.reason, examples)) == set()
