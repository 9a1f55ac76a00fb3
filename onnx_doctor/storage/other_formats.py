"""What a file is, going by its first bytes, when it is no model."""

import re

from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.wire import Wire
from onnx_doctor.text.encodings import encoding_of
from onnx_doctor.text.wording import byte_size, quote

HEAD_BYTES = 4096

# Patterns stay uncompiled until a file turns out to be no model.
_SIGNATURES = (
    (
        rb"PK\x03\x04.{26}[^\0]{0,255}?/data\.pkl",
        "pytorch-checkpoint",
        "a PyTorch checkpoint (a zip archive)",
    ),
    (rb"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19", "pytorch-checkpoint", "a PyTorch checkpoint"),
    (rb"\x80[\x02\x03][c}\](]|\x80[\x04\x05]\x95", "pytorch-checkpoint", "a Python pickle"),
    (rb"PK\x03\x04|PK\x05\x06", "archive-file", "a zip archive"),
    (rb"\x1f\x8b\x08", "archive-file", "a gzip archive"),
    (rb"BZh\d1AY&SY", "archive-file", "a bzip2 archive"),
    (rb"\xfd7zXZ\0", "archive-file", "an xz archive"),
    (rb"\x28\xb5\x2f\xfd", "archive-file", "a Zstandard archive"),
    (rb"7z\xbc\xaf\x27\x1c", "archive-file", "a 7-Zip archive"),
    (rb"Rar!\x1a\x07", "archive-file", "a RAR archive"),
    (rb".{257}ustar[\0 ]", "archive-file", "a tar archive"),
    (rb'.{4}\0{4}\{\s*["}]', "safetensors-file", "a safetensors file, which holds weights but no graph"),
    (rb"GGUF", "gguf-file", "a GGUF model"),
    (rb".{4}ORTM", "ort-format-file", "in ORT format, which only ONNX Runtime reads"),
    (rb".{4}TFL3", "not-a-model", "a TensorFlow Lite model"),
    (rb".{4}ET\d\d", "not-a-model", "an ExecuTorch program"),
    (rb"[fp]trt", "not-a-model", "a TensorRT engine"),
    (rb"\x89HDF\r\n", "not-a-model", "an HDF5 file, such as Keras saves"),
    (rb"\x93NUMPY", "not-a-model", "a NumPy array"),
    (rb"\x89PNG\r\n|\xff\xd8\xff", "not-a-model", "an image"),
)
_LFS_POINTER = r"version https://(?:git-lfs|hawser)\.github\.com/spec/"
_HTML = (
    r"(?is)\s*(?:<\?xml[^>]*>\s*)?(?:<!--.{0,1000}?-->\s*)?<(?:!doctype\s+html|html|head|body|meta|script)\b"
)
_TEXT_HINTS = (
    (r"\s*(?:#.*\n\s*)*<\s*(?:ir_version|opset_import)", "ONNX's text syntax, which is read from .onnxtxt"),
    (r"\s*(?:#.*\n\s*)*ir_version\s*:", "protobuf's text format, which is read from .textproto"),
    (r'\s*\{\s*"ir_?[vV]ersion"', "a model as JSON, which is read from .onnxjson"),
    (r"\s*(?:Exported graph: )?graph\s*[\w-]*\s*\(", "a printed graph"),
    (r"\S*annex/objects/", "a git-annex pointer"),
    (r"\S+/\S+\s*\Z", "the target of a symbolic link that Git checked out as a file"),
)


def starts_like_a_model(wire: Wire) -> bool:
    """Whether the first field is `ir_version` or `producer_name`, as every exporter writes it."""
    return wire.read(0, min(wire.size, 1)) in (b"\x08", b"\x12")


def other_format(wire: Wire) -> UnreadableModelError | None:
    """The error for a file that is empty, or in a known format that is none of ONNX's."""
    head = _head(wire)
    if not head:
        return UnreadableModelError("empty-file", "The file is empty.")
    if not head.strip(b"\0"):
        message = f"The file has {byte_size(wire.size)}, but it starts with nothing but zeros."
        return UnreadableModelError("corrupt-file", message)
    if pointer := lfs_pointer(head):
        return UnreadableModelError("git-lfs-pointer", f"The file is {pointer}, not the model itself.")
    if re.match(_HTML, _as_text(head)):
        return UnreadableModelError("html-page", "The file is an HTML page, not an ONNX model.")
    for signature, cause, description in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return UnreadableModelError(cause, f"The file is no ONNX model: it is {description}.")
    return None


def plain_text(wire: Wire) -> UnreadableModelError | None:
    """The error for text where a binary model should be."""
    text = _as_text(_head(wire))
    strays = sum(each == "\ufffd" or not (each.isascii() or each.isprintable()) for each in text)
    if re.search(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]", text) or strays > len(text) // 10:
        return None
    opening = text.strip().partition("\n")[0].strip()[:60]
    hints = (f"It looks like {hint}." for pattern, hint in _TEXT_HINTS if re.match(pattern, text))
    detail = next(hints, f"It starts with {quote(opening)}." if opening else "It is blank.")
    return UnreadableModelError("plain-text-file", f"The file is plain text, not a binary model. {detail}")


def lfs_pointer(head: bytes) -> str | None:
    """What a message calls the Git LFS pointer that starts with `head`, if it is one."""
    text = _as_text(head)
    if not re.match(_LFS_POINTER, text):
        return None
    size = re.search(r"^size ([0-9]{1,18})\s*$", text, re.MULTILINE)
    return f"a Git LFS pointer to {byte_size(int(size[1]))}" if size else "a Git LFS pointer"


def _head(wire: Wire) -> bytes:
    return wire.read(0, min(wire.size, HEAD_BYTES))


def _as_text(head: bytes) -> str:
    # Without a byte order mark, binary data would pass for UTF-16.
    marked = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    return head.decode(encoding_of(head) if marked else "utf-8-sig", "replace")
