"""What `compare` costs on pretrained models: python -m tests.benchmarks.compare FOLDER

It needs torch, transformers and polygraphy, and keeps the models that it exports in FOLDER. Each figure is
the CPU time of all processes, over that of loading and running both models once.
"""

import json
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import onnx

from tests.benchmarks.speed import DOCTOR, published, row, table

TEXTS = [
    "A cold wind came down from the hills, and the market emptied within minutes.",
    "Turn left at the bakery.",
    "Most of the cost of a bridge lies in its foundations.",
    "Did anyone water the tomatoes this week?",
]
ONCE = """
import sys, time, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads, options.log_severity_level = 1, 4
feed, start = dict(numpy.load(sys.argv[3])), time.process_time()
for path in sys.argv[1:3]:
    onnxruntime.InferenceSession(path, options).run(None, feed)
print(time.process_time() - start)
"""
METER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10, status)
"""


def tokens(repository, names):
    from transformers import AutoTokenizer

    encoded = AutoTokenizer.from_pretrained(repository)(TEXTS, padding=True, return_token_type_ids=True)
    return {name: np.int64(encoded[name]) for name in names}


def export(repository, kind, path):
    import torch
    import transformers

    class Wrapper(torch.nn.Module):
        def forward(self, input_ids, attention_mask):
            return self.inner(input_ids, attention_mask=attention_mask)[0]

    module, feed = Wrapper(), tokens(repository, ["input_ids", "attention_mask"])
    module.inner = (
        getattr(transformers, kind).from_pretrained(repository, attn_implementation="eager").float()
    )
    module.inner.config.use_cache = False
    axes = {name: {0: "batch", 1: "seq"} for name in feed}
    example = tuple(map(torch.from_numpy, feed.values()))
    torch.onnx.export(
        module.eval(),
        example,
        path,
        input_names=list(feed),
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    return feed


def minilm_qdq(reference, model):
    from onnxruntime.quantization import quantize_static

    published(reference.parent, "MiniLM").rename(reference)
    feed = tokens("sentence-transformers/all-MiniLM-L6-v2", ["input_ids", "attention_mask", "token_type_ids"])
    batches = iter([feed])
    quantize_static(reference, model, type("Reader", (), {"get_next": lambda _: next(batches, None)})())
    return feed


def smollm_int8(reference, model):
    from onnxruntime.quantization import quantize_dynamic

    feed = export("HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM", reference)
    quantize_dynamic(reference, model, op_types_to_quantize=["MatMul"])
    return feed


def t5_float16(reference, model):
    from onnxruntime.transformers.onnx_model import OnnxModel

    feed = export("google-t5/t5-small", "T5EncoderModel", reference)
    converted = OnnxModel(onnx.load(reference))
    converted.convert_float_to_float16(use_symbolic_shape_infer=False)
    converted.topological_sort()
    onnx.save(converted.model, model)
    return feed


def cost(once, *command):
    said = subprocess.check_output([sys.executable, "-c", METER, *map(str, command)], text=True)
    seconds, mebibytes, status = said.split()
    return f"{float(seconds) / once:.0f} times, {int(mebibytes):,} MiB" if status in "01" else "failed"


def layer_wise(folder, reference, model, feed):
    """Polygraphy's way: save every tensor of one model, and hold the other's against them by name."""
    from polygraphy.json import save_json

    save_json([dict(np.load(feed))], str(inputs := folder / "inputs.json"))
    polygraphy = f"{sys.executable} -c 'import sys, polygraphy.tools as t; sys.exit(t.main())' run"
    flags, saved = f"--onnxrt --onnx-outputs mark all --load-inputs {inputs}", folder / "outputs.json"
    first = f"{polygraphy} {reference} {flags} --save-outputs {saved} || exit 2"
    return "sh", "-c", f"{first}; {polygraphy} {model} {flags} --load-outputs {saved}; rm {saved}"


@click.command(help=__doc__)
@click.argument("root", metavar="FOLDER", type=click.Path(path_type=Path))
def main(root):
    table("Pair", "One run of both", "Verdict and causes", "With a cure", "Polygraphy, layer by layer")
    for build, min_snr in ((minilm_qdq, 15), (smollm_int8, 18), (t5_float16, 50)):
        (folder := root / build.__name__).mkdir(parents=True, exist_ok=True)
        files = reference, model, feed = [
            folder / each for each in ("reference.onnx", "model.onnx", "feed.npz")
        ]
        if not feed.exists():
            np.savez(feed, **build(reference, model))
        once = json.loads(subprocess.check_output([sys.executable, "-c", ONCE, *files]))
        command = [*DOCTOR, "compare", reference, model, "--inputs", feed, "--min-snr", min_snr]
        commands = command, [*command, "-o", folder / "cured.onnx"], layer_wise(folder, *files)
        row(build.__name__, f"{once:.1f} s", *(cost(once, *each) for each in commands))


if __name__ == "__main__":
    main()
