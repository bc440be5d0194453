"""Checks launches from Python on each GPU. Usage: python_checks.py BUNDLE"""

import importlib
import sys
import time
import timeit
import weakref

import cubinet
import device

ops = cubinet.Bundle(sys.argv[1])
scale, add = ops["scale"], ops["add"]


class Skipped(Exception):
    pass


def expect(condition, fault):
    if not condition:
        raise AssertionError(fault)


def refuses(*arguments, **how):
    try:
        scale.launch(*arguments, grid=1, **how)
    except cubinet.ArgumentError:
        return True
    return False


def framework(name, has_gpu):
    try:
        module = importlib.import_module(name)
        if has_gpu(module):
            return module
    except (ImportError, RuntimeError):
        pass
    raise Skipped(f"this Python has no {name} for CUDA")


def arrays(gpu):
    for managed in (False, True):
        values = device.Array(range(300), managed)
        scale.launch(values, 2.0, 300, work=300)
        expect(values.tolist() == list(range(0, 600, 2)), "the results differ")


def wrong_device(gpu):
    if device.count() == 1:
        raise Skipped("it needs two GPUs")
    values = device.Array([1])
    device.use((gpu + 1) % device.count())
    expect(refuses(values, 2.0, 1), "another GPU's array was accepted")


def streams(gpu):
    """A slow kernel doubles the value, and one on another stream must see that."""
    first, second = device.new_stream(), device.new_stream()
    values, total = device.Array([1], stream=first), device.Array([0], stream=second)
    add.launch(None, None, None, 0, grid=1)  # loading a kernel may wait for the others
    ops["double_slowly"].launch(values, grid=1)
    add.launch(values, values, total, 1, grid=1, stream=second)
    held = weakref.ref(values)
    del values
    expect(total.tolist() == [4], "the launch did not wait for the array's stream")
    deadline = time.monotonic() + 5
    while held() is not None:
        expect(time.monotonic() < deadline, "the array was never released")
        time.sleep(0.01)


def pytorch(gpu):
    torch = framework("torch", lambda torch: torch.cuda.is_available())
    with torch.cuda.device(gpu), torch.cuda.stream(torch.cuda.Stream(gpu)):
        values = torch.arange(300.0).cuda()
        ops["double_slowly"].launch(values[1:], grid=1)
        scale.launch(values[2:], 2.0, 298, work=298)
        expect(values.tolist() == list(range(0, 600, 2)), "the results differ")
        expect(refuses(values.cpu(), 2.0, 1), "a tensor on the CPU was accepted")
        expect(refuses(values.view(torch.int32), 2.0, 1), "integers were taken for floats")


def pytorch_graph(gpu):
    torch = framework("torch", lambda torch: torch.cuda.is_available())
    with torch.cuda.device(gpu):
        values, graph = torch.ones(1).cuda(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.Stream(gpu)):
            scale.launch(values, 2.0, 1, grid=1)
        graph.replay()
        graph.replay()
        expect(values.tolist() == [4], "the launch was not captured")


def cupy(gpu):
    cupy = framework("cupy", lambda cupy: cupy.cuda.is_available())
    with cupy.cuda.Device(gpu), cupy.cuda.Stream(non_blocking=True):
        values = cupy.ones(1, "float32")
        ops["double_slowly"].launch(values, grid=1)
        expect(values.tolist() == [2], "the launch was not on the current stream")


def jax(gpu):
    jax = framework("jax", lambda jax: jax.devices("cuda"))
    values = jax.device_put(jax.numpy.arange(300.0), jax.devices("cuda")[gpu])
    total = device.Array([0] * 300)
    add.launch(values + 1, values - 1, total, 300, work=300)
    expect(total.tolist() == list(range(0, 600, 2)), "the results differ")


def overhead(gpu):
    values = device.Array([1])
    seconds = min(timeit.repeat(lambda: scale.launch(values, 1.0, 1, grid=1), number=200))
    device.call("cuCtxSynchronize")
    return f"{seconds / 200 * 1e6:.2f} us for a launch, with the driver's share"


def main():
    failures = 0
    for gpu in range(device.count()):
        print(f"GPU {gpu}")
        for check in (arrays, wrong_device, streams, pytorch, pytorch_graph, cupy, jax, overhead):
            device.use(gpu)
            try:
                outcome, remark = "pass", check(gpu)
            except Skipped as reason:
                outcome, remark = "skip", reason
            except (AssertionError, RuntimeError) as fault:
                outcome, remark = "FAIL", fault
                failures += 1
            print(
                f"{outcome}  {check.__name__.replace('_', ' ')}",
                f": {remark}" * bool(remark),
                sep="",
            )
    sys.exit(1 if failures else 0)


main()
