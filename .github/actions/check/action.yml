name: ONNX Doctor
description: Check ONNX models, with annotations and a job summary.
branding:
  icon: activity
  color: blue

inputs:
  paths:
    description: Models, directories or glob patterns. One per line, or separated by spaces.
    default: .
  args:
    description: More arguments for `onnx-doctor check`, quoted as in a shell.
    default: ""
  python-version:
    description: The Python to run on, 3.11 or newer.
    default: "3.12"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}

    - name: Install ONNX Doctor
      shell: bash
      # The environment sees the job's packages, such as plugins and onnxruntime, and changes none of them.
      run: |
        python -m venv --system-site-packages "$RUNNER_TEMP/onnx-doctor"
        scripts=bin
        if [ "${RUNNER_OS:-}" = Windows ]; then scripts=Scripts; fi
        "$RUNNER_TEMP/onnx-doctor/$scripts/python" -m pip install --quiet --disable-pip-version-check \
          "$GITHUB_ACTION_PATH/../../.."

    - name: Check models
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        scripts=bin
        if [ "${RUNNER_OS:-}" = Windows ]; then scripts=Scripts; fi
        "$RUNNER_TEMP/onnx-doctor/$scripts/python" "$GITHUB_ACTION_PATH/check.py"
