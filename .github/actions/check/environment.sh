# Where the action's own Python is. What this sets lasts for one step.
environment="$RUNNER_TEMP/onnx-doctor"
own_python="$environment/bin/python"
case "${RUNNER_OS:-}" in
  Windows) own_python="$environment/Scripts/python" ;;
  # In a container or on a self-hosted runner, setup-python's builds do not find their libpython alone.
  Linux) export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" ;;
esac
