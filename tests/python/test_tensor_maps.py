"""Tensor maps: what is read from a tensor, and how a launch treats one."""

import copy
import os
import struct
import weakref
from types import SimpleNamespace

import cubinet
import device
import numpy
import simulated
from device import Array
from simulated import launches
from test_streams import Exporter, OldExporter, altered, is_released


def decoded(tensor_map):
    """As tests/simulator/tensor_map.h lays it out."""
    _, rank, _, _, swizzle, _, address, *lists, l2, element = struct.unpack_from(
        "IHHIHHQ5Q4Q5H10xHH", bytes(tensor_map)
    )
    return SimpleNamespace(
        address=address,
        element=element,
        shape=(lists[:rank], lists[5 : 4 + rank], lists[9 : 9 + rank]),
        settings=(swizzle, l2),
    )


def matrix(**changes):
    return Array(range(256), **({"shape": (8, 32)} | changes))


class OnHopper(simulated.TestCase):
    def setUp(self):
        super().setUp()
        device.use(1)


class Making(OnHopper):
    def refuses(self, words, tensor, **how):
        with self.assertRaises(cubinet.ArgumentError) as caught:
            self.ops.tensor_map(tensor, **({"box": (4, 16)} | how))
        self.assertIn(words, str(caught.exception))
        self.assertIn("help: ", str(caught.exception))
        return str(caught.exception)

    def test_the_array_gives_all_but_the_box_and_the_settings(self):
        values = matrix()
        seen = decoded(self.ops.tensor_map(values, box=(4, 16), swizzle=64, l2_promotion=256))
        self.assertEqual((seen.address, seen.element), (values.address, 7))
        self.assertEqual((seen.shape, seen.settings), (([32, 8], [128], [16, 4]), (64, 256)))

    def test_a_view_keeps_its_strides_except_where_there_is_one_element(self):
        view = matrix(shape=(1, 2, 4, 16), strides=(12, 64, 256, 4))
        seen = decoded(self.ops.tensor_map(view, box=(1, 1, 4, 16)))
        self.assertEqual(seen.shape, ([16, 4, 2, 1], [256, 64, 0], [16, 4, 1, 1]))

    def test_dlpack_of_either_age_is_read(self):
        whole = numpy.zeros((8, 64), numpy.float16)
        for kind in (Exporter, OldExporter):
            for view, extents in ((whole, [64, 8]), (whole[2:, 8:40], [32, 6])):
                seen = decoded(self.ops.tensor_map(kind(view, (2, 1)), box=(4, 16)))
                self.assertEqual((seen.address, seen.element), (view.ctypes.data, 6))
                self.assertEqual(seen.shape, (extents, [128], [16, 4]))
        self.refuses("unknown version of DLPack", altered(whole, 0, 2))

    def test_what_no_map_describes_is_refused(self):
        self.refuses("the tensor is of type `list`\n  help: give a tensor on the GPU", [1.0])
        self.refuses("is not in a CUDA GPU's memory", numpy.zeros((8, 32)))
        self.refuses("has elements of complex64", matrix(typestr="<c8"))
        self.refuses("has 6 dimensions", matrix(shape=(1,) * 6))
        self.refuses("is empty", matrix(shape=(0, 32)))
        self.refuses("not contiguous in its last dimension", matrix(strides=(4, 32)))

    def test_a_wrong_keyword_is_named(self):
        for box in (16, (16,), (4.0, 16), (4, 2**64 + 16)):
            self.refuses("for each of the 2 dimensions", matrix(), box=box)
        self.refuses("`swizzle` is 3", matrix(), swizzle=3)
        self.refuses("`l2_promotion` is 32", matrix(), l2_promotion=32)
        self.refuses("`stream` is 'main'", matrix(), stream="main")

    def test_the_loader_names_a_broken_rule_of_the_drivers(self):
        message = self.refuses("`box[1]` is 300", matrix(), box=(300, 16))
        self.assertIn("count from the tensor's last dimension", message)

    def test_the_stream_decides_the_gpu(self):
        stream = device.new_stream()
        plain, streamed = matrix(), matrix(stream=stream)
        device.use(0)
        with self.assertRaises(cubinet.Error) as caught:
            self.ops.tensor_map(plain, box=(4, 16))
        self.assertEqual(caught.exception.status, "NOT_SUPPORTED")
        self.assertIs(self.ops.tensor_map(plain, box=(4, 16), stream=stream).tensor, plain)
        self.assertIs(self.ops.tensor_map(streamed, box=(4, 16)).tensor, streamed)

    def test_it_is_not_copied_apart_from_its_tensor(self):
        with self.assertRaisesRegex(TypeError, "holds an address"):
            copy.deepcopy(self.ops.tensor_map(matrix(), box=(4, 16)))


class Launching(OnHopper):
    def test_the_kernel_gets_its_bytes_even_if_the_type_is_unknown(self):
        tiles = self.ops.tensor_map(matrix(strides=(256, 4), shape=(4, 32)), box=(4, 16))
        self.ops["mapped"].launch(tiles, grid=1)
        self.ops["mapped"].launch(bytes(tiles), grid=1)
        cubinet.Bundle(os.environ["UNTYPED_BUNDLE"])["mapped"].launch(tiles, grid=1, block=1)
        self.assertEqual([each.parameters[-128:] for each in launches], [bytes(tiles)] * 3)

    def test_a_map_and_a_tensor_do_not_stand_for_each_other(self):
        tiles = self.ops.tensor_map(matrix(), box=(4, 16))
        self.refused("(CUtensorMap_st) is of type `Array`\n  help: make a map", "mapped", matrix())
        self.refused("has 64 bytes", "mapped", bytes(64))
        self.refused("(float*) is of type `TensorMap`", "scale", tiles, 1.0, 1)

    def test_its_tensor_must_be_on_the_launchs_gpu(self):
        tiles = self.ops.tensor_map(matrix(), box=(4, 16))
        device.use(0)
        self.refused("argument 1 (CUtensorMap_st) is on GPU 1", "mapped", tiles)

    def test_the_launch_follows_its_tensors_stream_or_waits_and_holds_it(self):
        own, other = device.new_stream(), device.new_stream()
        tiles = self.ops.tensor_map(matrix(stream=own), box=(4, 16))
        self.ops["mapped"].launch(tiles, grid=1)
        self.assertEqual((launches[0].stream, self.waits()), (own, []))

        simulated.hold_up(other)
        self.ops["mapped"].launch(tiles, grid=1, stream=other)
        self.assertEqual(self.waits(), [(other, own, 1)])
        tensor = weakref.ref(tiles.tensor)
        del tiles
        self.assertFalse(is_released(tensor, seconds=0.05))
        simulated.hold_up(other, False)
        self.assertTrue(is_released(tensor))

    def test_a_dlpack_producer_is_told_the_launchs_stream(self):
        values, stream = Exporter(numpy.zeros((8, 32), numpy.float32), (2, 1)), device.new_stream()
        tiles = self.ops.tensor_map(values, box=(4, 16))
        self.ops["mapped"].launch(tiles, grid=1, stream=stream)
        self.assertEqual(values.streams, [-1, stream])
        self.assertEqual(launches[0].parameters[-128:], bytes(tiles))
