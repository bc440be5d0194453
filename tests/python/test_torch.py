"""Real PyTorch and examples/torch_bundle, on the simulated driver and a stand-in CUDA runtime."""

import importlib
import sys
import weakref
from unittest import mock

import simulated
import torch
from simulated import launches
from test_streams import is_released
from test_tensor_maps import decoded

importlib.import_module("softcap")


class Tensors(simulated.TestCase):
    def test_a_view_and_a_parameter_are_changed_in_place(self):
        values = torch.nn.Parameter(torch.arange(6.0).cuda())
        self.scale.launch(values[2:], 2.0, 4, work=4)
        self.assertEqual(values.tolist(), [0, 1, 4, 6, 8, 10])

    def test_the_launch_is_on_the_current_stream(self):
        values, stream = torch.ones(1).cuda(), torch.cuda.Stream()
        with torch.cuda.stream(stream):
            self.scale.launch(values, 2.0, 1, grid=1)
            # As in a PyTorch that has dropped the private function.
            with (
                mock.patch.object(torch._C, "_cuda_getCurrentRawStream", None),
                mock.patch.dict(sys.modules["cubinet._tensors"].READERS, clear=True),
            ):
                self.scale.launch(values, 2.0, 1, grid=1)
            self.scale.launch(values, 2.0, 1, grid=1, stream=torch.accelerator.current_stream())
        self.scale.launch(values, 2.0, 1, grid=1)
        self.assertEqual([each.stream for each in launches], [stream.cuda_stream] * 3 + [0])
        self.assertEqual(self.waits(), [])

    def test_another_stream_waits_for_the_current_one_and_holds_the_tensor(self):
        values, stream = torch.ones(1).cuda(), torch.cuda.Stream()
        simulated.hold_up(stream.cuda_stream)
        self.scale.launch(values, 2.0, 1, grid=1, stream=stream)
        self.assertEqual(self.waits(), [(stream.cuda_stream, 0, 0)])
        values = weakref.ref(values)
        self.assertFalse(is_released(values, seconds=0.05))
        simulated.hold_up(stream.cuda_stream, False)
        self.assertTrue(is_released(values))

    def test_its_exports_agree_with_its_methods(self):
        class Dlpack:
            def __init__(self, tensor):
                self.__dlpack__, self.__dlpack_device__ = (
                    tensor.__dlpack__,
                    tensor.__dlpack_device__,
                )

        class Interface:
            def __init__(self, tensor):
                self.__cuda_array_interface__ = tensor.__cuda_array_interface__

        matrix = torch.ones(3, 2).cuda()
        for way in (lambda tensor: tensor, Dlpack, Interface):
            self.scale.launch(way(matrix[1:]), 2.0, 4, grid=1)
            self.refused("is not contiguous", "scale", way(matrix.T), 1.0, 1)
            for name in ("float16", "float64", "int8", "uint8", "int64", "bool", "complex64"):
                other = torch.empty(1, dtype=getattr(torch, name), device="cuda")
                self.refused(f"has elements of {name}\n", "scale", way(other), 1.0, 1)
        for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2"):
            other = torch.empty(1, dtype=getattr(torch, name), device="cuda")
            for each in (other, Dlpack(other)):
                self.refused(f"has elements of {name}\n", "scale", each, 1.0, 1)
        self.assertEqual(matrix.tolist(), [[1, 1], [8, 8], [8, 8]])

    def test_a_tensor_map_has_a_views_shape_and_strides(self):
        view = torch.empty(3, 8, 64, dtype=torch.bfloat16, device="cuda:1")[1:].transpose(0, 1)
        with torch.cuda.device(1):
            tiles = self.ops.tensor_map(view, box=(8, 1, 64))
            self.ops["mapped"].launch(tiles, grid=1)
        seen = decoded(launches[0].parameters[-128:])
        self.assertEqual((seen.address, seen.element), (view.data_ptr(), 9))
        self.assertEqual(seen.shape, ([64, 2, 8], [1024, 128], [64, 1, 8]))

    def test_what_is_not_plainly_on_the_gpu_is_refused(self):
        self.refused("is on device `cpu`", "scale", torch.ones(1), 1.0, 1)
        self.refused("is on device `meta`", "scale", torch.ones(1, device="meta"), 1.0, 1)
        self.refused("is on GPU 1", "scale", torch.ones(1).to("cuda:1"), 1.0, 1)
        self.refused("argument 2 (float) is of type `Tensor`", "scale", None, torch.ones(()), 1)
        conjugated = torch.ones(1, dtype=torch.complex64).cuda().conj()
        with torch._subclasses.FakeTensorMode():
            fake = torch.empty(1, device="cuda")
        freed = torch.ones(8).cuda()[4:]
        freed.untyped_storage().resize_(0)
        for tensor in (conjugated, conjugated.imag, fake, freed, torch.eye(2).to_sparse().cuda()):
            self.refused("its values in memory", "pointers", tensor, None, None, None)


class Operator(simulated.TestCase):
    given = torch.linspace(-90, 90, 600).view(2, 300)
    expected = 30 * torch.tanh(given / 30)

    def test_it_runs_on_the_tensors_gpu(self):
        for gpu in (0, 1):
            result = torch.ops.softcap.apply(self.given.to(f"cuda:{gpu}"), 30.0)
            torch.testing.assert_close(result.cpu(), self.expected)
        self.assertEqual([(each.device, each.grid[0]) for each in launches], [(0, 3), (1, 3)])

    def test_it_compiles_without_a_graph_break(self):
        def twice(x):
            return torch.ops.softcap.apply(torch.ops.softcap.apply(x, 30.0), 30.0)

        result = torch.compile(twice, fullgraph=True, backend="aot_eager")(self.given.cuda())
        torch.testing.assert_close(result.cpu(), 30 * torch.tanh(self.expected / 30))

    def test_an_empty_tensor_needs_no_launch(self):
        self.assertEqual(
            torch.ops.softcap.apply(torch.empty(0, 3, device="cuda"), 1.0).shape, (0, 3)
        )
        self.assertEqual(launches, [])
