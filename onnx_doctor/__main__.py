from onnx_doctor.cli import run

if __name__ == "__main__":
    run()
