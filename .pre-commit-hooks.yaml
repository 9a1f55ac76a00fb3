# Models and their data files are matched by name, since pre-commit has no type tag for them.
# pre-commit passes no deleted file, so the hooks always run, and ask git for those.
# They are serial because `check` starts its own workers when they pay.
- id: onnx-doctor
  name: onnx-doctor
  description: Check ONNX models.
  entry: onnx-doctor check --force-exclude --from-hook
  language: python
  files: (?i)\.onnx(txt|text|json)?$|[._]data(_\d+)?$|\.(bin|weights?|bias)$
  always_run: true
  require_serial: true

- id: onnx-doctor-fix
  name: onnx-doctor --fix
  description: Repair ONNX models in place, and report what remains.
  entry: onnx-doctor check --fix --force-exclude --from-hook
  language: python
  files: (?i)\.onnx(txt|text|json)?$|[._]data(_\d+)?$|\.(bin|weights?|bias)$
  always_run: true
  require_serial: true
