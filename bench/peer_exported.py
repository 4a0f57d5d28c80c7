"""A vision transformer's job in the runtimes that take an exported model: ONNX Runtime and OpenVINO."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from peer_torch import Job, in_streams, make_inputs, make_model
from workloads import THREADS, Workload

# All three libraries report their use over the network unless this happens before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["NNCF_CI"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        make(path)
    return path


def batches(work: Workload) -> list[Any]:
    return [batch.numpy() for batch in make_inputs(work).split(work.batch)]


def onnx_runtime(work: Workload, precision: str, folder: Path) -> Job:
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    def export(path: Path) -> None:
        example = make_inputs(work)[: work.batch]
        torch.onnx.export(make_model(work).eval(), (example,), path, input_names=["x"], opset_version=20, dynamo=False)

    model = exact = made_once(folder / f"{work.preset}.onnx", export)
    if precision == "int8":
        model = made_once(
            folder / f"{work.preset}-int8.onnx",
            lambda path: quantize_dynamic(exact, path, op_types_to_quantize=["MatMul"]),
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, inputs = onnxruntime.InferenceSession(model, options), batches(work)
    return lambda: in_streams(lambda batch: session.run(None, {"x": batch}), inputs)


def open_vino(work: Workload, precision: str, folder: Path) -> Job:
    import openvino

    core, inputs = openvino.Core(), batches(work)

    def convert(path: Path) -> None:
        example = torch.from_numpy(inputs[0])
        converted = openvino.convert_model(make_model(work).eval(), example_input=example, input=list(example.shape))
        openvino.save_model(converted, path, compress_to_fp16=False)

    def quantise(path: Path) -> None:
        import nncf

        # Smoothing and bias correction take long, and only add work to the model.
        plain = nncf.AdvancedQuantizationParameters(
            disable_bias_correction=True, smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=-1)
        )
        quantised = nncf.quantize(
            core.read_model(exact),
            nncf.Dataset(inputs[:1]),
            subset_size=1,
            model_type=nncf.ModelType.TRANSFORMER,
            advanced_parameters=plain,
        )
        openvino.save_model(quantised, path, compress_to_fp16=False)

    model = exact = made_once(folder / f"{work.preset}.xml", convert)
    if precision == "int8":
        model = made_once(folder / f"{work.preset}-int8.xml", quantise)
    floats = "bf16" if precision != "f32" and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"
    settings = {"NUM_STREAMS": THREADS, "INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": floats}
    queue = openvino.AsyncInferQueue(core.compile_model(model, "CPU", settings), 2 * THREADS)

    def job() -> None:
        for batch in inputs:
            queue.start_async(batch)
        queue.wait_all()

    return job
