"""What a launch accepts, and what reaches the kernel."""

import ctypes
import gc
import os
import struct
import sys
import threading

import cubinet
import device
import numpy
import simulated
from device import Array
from simulated import launches


class Window(ctypes.Structure):
    _fields_ = (("first", ctypes.c_int), ("weight", ctypes.c_float))


class Launching(simulated.TestCase):
    def test_a_kernel_computes_with_the_variants_block_and_tile(self):
        values = Array(range(300))
        self.scale.launch(values, 2.5, 300, work=300)
        self.assertEqual(values.tolist(), [2.5 * i for i in range(300)])
        self.assertEqual((launches[0].grid, launches[0].block), ((3, 1, 1), (128, 1, 1)))

    def test_dimensions_are_integers_or_short_sequences(self):
        for grid in (numpy.int64(2), (2,), [2, 3], (2, 3, numpy.uint8(4))):
            self.scale.launch(None, 1.0, 0, grid=grid)
        self.assertEqual([each.grid for each in launches], [(2, 1, 1)] * 2 + [(2, 3, 1), (2, 3, 4)])
        for grid in (-1, 2**32, 2.0, (), (1, 1, 1, 1), "8"):
            self.refused("a dimension", "scale", None, 1.0, 0, grid=grid)

    def test_the_loaders_refusal_is_an_exception_with_its_words(self):
        self.refused("it needs a block of 128x1x1", "scale", None, 1.0, 0, block=64)
        self.refused("set `grid` or `work`", "scale", None, 1.0, 0, grid=None)
        self.refused("its grid is 0x1x1", "scale", None, 1.0, 0, grid=0)
        self.refused("dynamic shared memory", "scale", None, 1.0, 0, shared_memory=1 << 20)

    def test_a_wrong_count_names_the_parameters(self):
        self.refused("takes (float*, float, int), and was given 1 argument\n", "scale", None)
        self.refused("was given 4 arguments", "scale", None, 1.0, 1, 1)

    def test_a_producers_own_exception_passes_through(self):
        class Deleted:
            __dlpack_device__ = staticmethod(lambda: (2, 0))

            def __dlpack__(self, **how):
                raise BufferError("it was deleted")

        with self.assertRaisesRegex(BufferError, "it was deleted"):
            self.ops["add"].launch(Deleted(), Array([0]), Deleted(), 1, grid=1)
        with self.assertRaises(TypeError):
            self.scale.launch(Array([0], data=("nowhere", False)), 1.0, 1, grid=1)
        self.assertEqual(launches, [])

    def test_no_reference_is_lost_or_leaked(self):
        values, factor, grid = Array([0]), float("1.5"), [int("1000")]
        before = [sys.getrefcount(each) for each in (values, factor, grid, grid[0])]
        for _ in range(10):
            self.scale.launch(values, factor, 0, grid=grid)
            self.refused("give an integer", "scale", values, factor, factor, grid=grid)
        gc.collect()
        after = [sys.getrefcount(each) for each in (values, factor, grid, grid[0])]
        self.assertEqual(after, before)

    def test_threads_do_not_mix_their_arguments(self):
        def work(number):
            for _ in range(200):
                self.scale.launch(None, number, 0, grid=number)

        threads = [threading.Thread(target=work, args=(number,)) for number in range(1, 5)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(len(launches), 800)
        for launch in launches:
            self.assertEqual(struct.unpack("Qfi", launch.parameters)[1], launch.grid[0])


class Scalars(simulated.TestCase):
    good = (True, -128, 65535, 2**64 - 1, 1.5, 1.00390625, 0.1)

    def test_each_number_has_its_parameters_bytes(self):
        self.ops["numbers"].launch(*self.good, grid=1)
        expected = struct.pack("?bHQeHd", *self.good[:5], 0x3F80, 0.1)  # the tie goes to even
        self.assertEqual(launches[0].parameters, expected)

    def test_the_ends_of_each_range_fit(self):
        for count in (-(2**31), 2**31 - 1):
            self.ops["ops::fill<int>"].launch(None, count, grid=1)
            self.assertEqual(launches.pop().parameters, struct.pack("Qi", 0, count))
        for count in (-(2**31) - 1, 2**31):
            self.refused("in the range of int32", "ops::fill<int>", None, count)
        self.scale.launch(None, float("-inf"), 0, grid=1)
        self.assertEqual(launches.pop().parameters, struct.pack("Qfi", 0, float("-inf"), 0))
        self.refused("in the range of float32", "scale", None, 1e39, 0)
        self.refused("in the range of int64", "add", None, None, None, 2**63)

    def test_numpys_and_ctypes_numbers_are_numbers(self):
        self.scale.launch(None, numpy.float16(2), numpy.int64(0), grid=1)
        self.scale.launch(None, ctypes.c_double(2), ctypes.c_short(0), grid=1)
        self.scale.launch(None, 2, False, grid=1)
        self.assertEqual({each.parameters for each in launches}, {struct.pack("Qfi", 0, 2, 0)})
        self.ops["numbers"].launch(numpy.True_, *self.good[1:], grid=1)

    def test_nothing_is_truncated_or_guessed(self):
        for index, bad in [
            (0, 1), (1, 128), (1, 1.0), (1, numpy.float32(1)), (2, -1), (3, 2**64), (3, None),
            (4, 1e6), (5, 1e39), (5, 3.4e38), (6, numpy.longdouble("1e400")), (6, "1"), (6, 1j), (6, 10**400), (6, Array([1])),
            (6, numpy.array(1.0)),
        ]:  # fmt: skip
            with self.subTest(index=index, bad=bad):
                arguments = [*self.good[:index], bad, *self.good[index + 1 :]]
                self.refused(f"argument {index + 1} (", "numbers", *arguments)

    def test_a_struct_takes_exactly_its_bytes(self):
        expected = struct.pack("if", 3, 0.5)
        for window in (Window(3, 0.5), expected, numpy.array((3, 0.5), dtype="i4,f4")):
            self.ops["windowed"].launch(window, grid=1)
            self.assertEqual(launches.pop().parameters, expected)
        self.refused("argument 1 (Window) has 4 bytes", "windowed", ctypes.c_int(3))
        self.refused("give its 8 bytes", "windowed", 3)


class Pointers(simulated.TestCase):
    def test_an_address_must_be_marked_as_one(self):
        values = Array([1])
        self.refused("is of type `int`", "scale", values.address, 2.0, 1)
        self.refused("is of type `list`", "scale", [1.0], 2.0, 1)
        self.scale.launch(ctypes.c_void_p(values.address), 2.0, 1, grid=1)
        self.assertEqual(values.tolist(), [2])

    def test_elements_must_be_the_parameters(self):
        self.refused("has elements of float64", "scale", Array([0, 0], typestr="<f8"), 1.0, 1)
        self.refused("has elements of >f4", "scale", Array([0], typestr=">f4"), 1.0, 1)
        self.refused("give a tensor of int32", "ops::fill<int>", Array([0]), 1)
        halves = Array([0], typestr="<V2")
        halves.dtype = "bfloat16"
        self.ops["pointers"].launch(Array([0]), halves, Array([0] * 4), Array([0]), grid=1)
        self.refused("give a tensor of bfloat16", "pointers", None, Array([0]), None, None)

    def test_a_vector_must_be_aligned(self):
        values = Array([0] * 8)
        values.__cuda_array_interface__["data"] = (values.address + 4, False)
        self.refused("is not aligned to 16 bytes", "pointers", None, None, values, None)

    def test_strides_need_the_callers_word(self):
        self.scale.launch(Array([0] * 6, shape=(2, 1, 3), strides=(12, 999, 4)), 1.0, 6, grid=1)
        transposed = Array([0] * 6, shape=(2, 3), strides=(4, 8))
        self.refused("is not contiguous", "scale", transposed, 1.0, 6)
        self.scale.launch(transposed, 1.0, 6, grid=1, strided=True)

    def test_a_read_only_array_needs_a_const_parameter(self):
        fixed, total = Array([1]), Array([0])
        fixed.__cuda_array_interface__["data"] = (fixed.address, True)
        self.ops["add"].launch(fixed, fixed, total, 1, grid=1)
        self.assertEqual(total.tolist(), [2])
        self.refused("argument 3 (float*) is read-only", "add", total, total, fixed, 1)

    def test_a_mask_is_not_ignored(self):
        self.refused("has a mask", "scale", Array([0], mask=Array([0])), 1.0, 1)

    def test_an_empty_array_is_a_null_pointer(self):
        self.scale.launch(Array([0], shape=(0,), data=(0, False)), 1.0, 0, grid=1)
        self.assertEqual(launches[0].parameters[:8], bytes(8))
        self.refused("no address", "scale", Array([0], data=(0, False)), 1.0, 1)

    def test_a_pointer_to_rows_is_a_pointer_and_a_char_is_a_number(self):
        rows = Array([0] * 4)
        self.ops["rows"].launch(rows, 65, grid=1)
        self.assertEqual(launches[0].parameters, struct.pack("Qc", rows.address, b"A"))

    def test_host_memory_is_refused(self):
        host = numpy.zeros(1, "f4")
        self.refused("is not in a CUDA GPU's memory", "scale", host, 1.0, 1)
        self.refused("no GPU's memory", "scale", Array([0], data=(host.ctypes.data, False)), 1.0, 1)

    def test_an_array_must_be_on_the_streams_gpu_unless_it_is_managed(self):
        device.use(1)
        values, shared, stream = Array([1], stream=None), Array([1], True), device.new_stream()
        device.use(0)
        self.refused("is on GPU 1, and the launch is on GPU 0", "scale", values, 2.0, 1)
        self.refused("argument 1 (float*) is on GPU 0", "scale", Array([1]), 2.0, 1, stream=stream)
        self.scale.launch(values, 2.0, 1, grid=1, stream=stream)
        self.scale.launch(shared, 2.0, 1, grid=1)
        self.assertEqual([each.device for each in launches], [1, 0])


class ABundleWithoutTypes(simulated.TestCase):
    def test_takes_only_values_that_have_a_size_of_their_own(self):
        self.ops = cubinet.Bundle(os.environ["UNTYPED_BUNDLE"])
        scale = self.ops["scale"]
        self.assertEqual([each.type for each in scale.parameters], [""] * 3)
        values = Array([1])
        self.refused("4 bytes of unknown type) is 2.0", "scale", values, 2.0, ctypes.c_int(1))
        self.refused("rebuild the bundle", "scale", 7, ctypes.c_float(2), ctypes.c_int(1))
        for data in (values, ctypes.c_uint64(values.address), numpy.uint64(values.address)):
            scale.launch(data, numpy.float32(2), ctypes.c_int(1), grid=1, block=32)
        self.assertEqual(
            {each.parameters for each in launches}, {struct.pack("Qfi", values.address, 2, 1)}
        )
