#!/bin/sh
# Install the package away from the checkout, from a wheel or from the given pip requirement, and
# use it on real image folders. Its dependencies come from the active environment.
set -eu
scratch=$(mktemp -d)
readme=$PWD/README.md
trap 'rm -rf "$scratch"' EXIT
[ $# -gt 0 ] || { python -m build --wheel --outdir "$scratch" . >/dev/null; set -- "$scratch"/*.whl; }
python -m pip install --quiet --no-deps --target "$scratch/site" "$1"
cd "$scratch"
export PYTHONPATH="$scratch/site" PATH="$scratch/site/bin:$PATH" WASS_CACHE="$scratch/cache"
python - <<'PYTHON'
from pathlib import Path
from PIL import Image
import wass
from wass.data.datasets import SAMPLE, load_dataset

assert Path(wass.__file__).resolve().is_relative_to(Path.cwd().resolve()), wass.__file__
images = load_dataset(SAMPLE).subsample(8)
for row, (picture, label) in enumerate(zip(images.pictures, images.labels)):
    side = "source" if label > 2 else "target" if row % 2 else "new"
    folder = Path(side, images.classes[label])
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(folder / f"{row}.png")
PYTHON
wass select source target --size 96
wass fit source target --size 96 --report report.html --resamples 5
wass suggest source new --size 96 -n 4 --out todo.html
wass fit source target --size 96 --pile new
wass predict model.npz new --out predictions.csv
test "$(grep -c 'Trouser/.*,Trouser,' predictions.csv)" -ge 3

# Label as the page does, which shows too that its files are in the wheel.
ln -s new pile
python - <<'PYTHON'
import signal
import subprocess
import time
import httpx

# A job in the background ignores Ctrl+C, and the server would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
words = ["wass", "label", "pile", "--size", "96", "--no-browser"]
with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
    try:
        url = httpx.URL(server.stdout.readline().split()[-1])
        page = httpx.Client(base_url=url.copy_with(query=None), params=url.params, trust_env=False)
        assert "const screens" in page.get("/").text
        while (state := page.post("/state", json={}).json())["task"]:
            assert not state["trouble"], state["trouble"]
            time.sleep(0.2)
        changes = [{"id": n, "label": str(n), "mark": "", "was": ""} for n in (0, 5)]
        page.post("/label", json={"changes": changes}).raise_for_status()
        page.post("/finish", json={}).raise_for_status()
    finally:
        server.send_signal(signal.SIGINT)  # it finishes before it stops
assert server.returncode == 0
PYTHON
test -s results/counts.csv

# The rest of the README's example, as it stands there.
ln -s source archive
ln -s target mine
grep '^wass ' "$readme" | grep -v '^wass label' | sh -e >/dev/null
