"""onnx's text forms of a model."""

from onnx import ModelProto

TEXT_FORMATS = {
    ".onnxtxt": "onnxtxt",
    ".onnxtext": "onnxtxt",
    ".textproto": "textproto",
    ".pbtxt": "textproto",
    ".onnxjson": "json",
}


def parse_text(content: bytes, text_format: str) -> ModelProto:
    text = content.decode("utf-8-sig")
    if text_format == "onnxtxt":
        from onnx.parser import parse_model

        return parse_model(text)
    from onnx.serialization import registry

    return registry.get(text_format).deserialize_proto(text, ModelProto())
