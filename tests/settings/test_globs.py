from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from onnx_doctor.settings.globs import ByFile, Glob

FOLDER = Path("/project").absolute()
PIECES = ["a", "b", "ab", "é", "_", ".", "/", "[a]", "1"]
patterns = st.lists(st.sampled_from([*PIECES, "*", "?", "**/", "../", "\\", "["]), min_size=1, max_size=5)
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


@given(st.lists(patterns.map("".join), max_size=30), names)
def test_the_lookup_finds_what_trying_every_glob_does(texts, name):
    path = FOLDER / f"m/{name}"
    globs = [Glob(text, FOLDER / "m") for text in [*texts, name, f"*{name[1:]}", f"{name[:-1]}?"]]
    assert list(ByFile(globs).covering(path)) == [glob for glob in globs if glob.covers(path)]


def test_a_model_tries_only_its_own_of_many_entries(monkeypatch):
    entries = ByFile(Glob(f"models/m{number}_*.onnx", FOLDER) for number in range(1000))
    tried, covers = [], Glob.covers
    monkeypatch.setattr(Glob, "covers", lambda glob, path: tried.append(glob) or covers(glob, path))
    assert list(entries.covering(FOLDER / "models/m17_int8.onnx")) == tried == [entries[17]]
