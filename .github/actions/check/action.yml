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
  base:
    description: A git revision to compare the models with. A breaking change fails the step.
    default: ""
  diff-args:
    description: More arguments for `onnx-doctor diff`, quoted as in a shell.
    default: ""
  python-version:
    description: The Python to run on, 3.11 or newer.
    default: "3.12"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v7
      id: python
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false # later steps keep the job's own Python

    - name: Install ONNX Doctor
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # The environment sees the job's packages, such as plugins and onnxruntime, and changes none of them.
      run: |
        source "$GITHUB_ACTION_PATH/environment.sh"
        "$PYTHON" -m venv --system-site-packages "$environment"
        "$own_python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH/../../.."

    - name: Check models
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_DIFF_ARGS: ${{ inputs.diff-args }}
      run: |
        source "$GITHUB_ACTION_PATH/environment.sh"
        "$own_python" "$GITHUB_ACTION_PATH/check.py"
