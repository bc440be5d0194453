"""DLPack, the order of streams, and how long arguments live."""

import ctypes
import gc
import signal
import time
import weakref
from ctypes import byref, c_void_p
from types import SimpleNamespace

import cubinet
import device
import numpy
import simulated
from device import Array
from simulated import hold_up, launches


class Exporter:
    """Has NumPy make the capsules, and says that they are a GPU's."""

    def __init__(self, values, place=(2, 0)):
        self.values, self.place, self.streams = values, place, []

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, *, stream=None, **version):
        self.streams.append(stream)
        return self.values.__dlpack__(**version)


class OldExporter(Exporter):
    def __dlpack__(self, stream):
        return super().__dlpack__(stream=stream)


class AlteredExporter(Exporter):
    """Writes `number` at `offset` in the managed tensor."""

    def __dlpack__(self, **how):
        capsule = super().__dlpack__(**how)
        address_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        start = address_in(capsule, b"dltensor_versioned")
        ctypes.c_uint32.from_address(start + self.offset).value = self.number
        return capsule


def altered(values, offset, number):
    exporter = AlteredExporter(values)
    exporter.offset, exporter.number = offset, number
    return exporter


def is_released(reference, seconds=10):
    deadline = time.monotonic() + seconds
    while reference() is not None and time.monotonic() < deadline:
        time.sleep(0.005)
    return reference() is None


class Dlpack(simulated.TestCase):
    def test_old_and_new_producers_are_told_the_stream(self):
        values, stream = numpy.arange(6, dtype="f4"), device.new_stream()
        for kind in (Exporter, OldExporter):
            exporter = kind(values[2:].reshape(2, 2))
            self.scale.launch(exporter, 2.0, 4, grid=1)
            self.scale.launch(exporter, 2.0, 4, grid=1, stream=stream)
            self.assertEqual(exporter.streams, [1, stream])
        self.assertEqual(values.tolist(), [0, 1, 32, 48, 64, 80])

    def test_the_byte_offset_counts(self):
        values = numpy.ones(2, "f4")
        self.scale.launch(altered(values, 72, 4), 2.0, 1, grid=1)
        self.assertEqual(values.tolist(), [1, 2])

    def test_a_scalar_tensor_and_managed_memory_are_accepted(self):
        value = numpy.array(3, "f4")
        self.scale.launch(Exporter(value, place=(13, 0)), 2.0, 1, grid=1)
        self.assertEqual(value, 6)

    def test_what_does_not_suit_is_refused(self):
        square = numpy.zeros((2, 2), "f4")
        fixed = square.copy()
        fixed.flags.writeable = False
        for words, exporter in {
            "has elements of int32": Exporter(square.view("i4")),
            "has elements of bool": OldExporter(square > 0),
            "is not contiguous": Exporter(square.T),
            "is read-only": Exporter(fixed),
            "(float*) is read-only": altered(square, 24, 2),  # a copy
            "is on GPU 1": Exporter(square, place=(2, 1)),
            "is not in a CUDA GPU's": Exporter(square, place=(10, 0)),
            "unknown version of DLPack": altered(square, 0, 2),
            "DLPack's type (99, 0, 0)": altered(square, 52, 99),
        }.items():
            self.refused(words, "scale", exporter, 1.0, 1)

    def test_it_is_preferred_to_an_array_interface_that_names_no_stream(self):
        class LikeJax(Exporter):
            __cuda_array_interface__ = property(lambda self: {"version": 2})

        class LikeCupy(Array):
            __dlpack__ = None

        self.scale.launch(exporter := LikeJax(numpy.zeros(1, "f4")), 1.0, 1, grid=1)
        self.scale.launch(LikeCupy([1]), 1.0, 1, grid=1)
        self.assertEqual(exporter.streams, [1])

    def test_it_serves_an_array_that_the_array_interface_refuses(self):
        class Picky(Exporter):
            __cuda_array_interface__ = property(lambda self: self.interfaces["float32"])

        first, second = Picky(None), Picky(numpy.ones(1, "f4"))
        first.interfaces, second.interfaces = {"float32": Array([1]).__cuda_array_interface__}, {}
        for each in (first, second):
            self.scale.launch(each, 2.0, 1, grid=1)
        self.assertEqual((first.streams, second.values.tolist()), ([], [2]))

    def test_objects_of_one_type_may_offer_either_or_neither(self):
        exporter, values = Exporter(numpy.ones(1, "f4")), Array([1])
        by_dlpack = {name: getattr(exporter, name) for name in ("__dlpack__", "__dlpack_device__")}
        by_interface = {"__cuda_array_interface__": values.__cuda_array_interface__}
        for order in ((by_dlpack, by_interface), (by_interface, by_dlpack)):
            kind = type("Either", (SimpleNamespace,), {})
            for members in order:
                self.scale.launch(kind(**members), 2.0, 1, grid=1)
            self.refused("is of type `Either`", "scale", kind(), 2.0, 1)
        self.assertEqual((exporter.values.tolist(), values.tolist()), ([4], [4]))


class Streams(simulated.TestCase):
    def test_the_default_is_the_arrays_own_and_needs_no_event(self):
        stream = device.new_stream()
        events = simulated.controls.sim_calls(b"cuEventCreate")
        self.scale.launch(Array([1], stream=stream), 1.0, 1, grid=1)
        self.scale.launch(Array([1]), 1.0, 1, grid=1, stream=1)
        self.assertEqual([each.stream for each in launches], [stream, 0])
        self.assertEqual(simulated.controls.sim_calls(b"cuEventCreate"), events)

    def test_any_frameworks_stream_is_understood(self):
        stream = device.new_stream()
        for given in (
            SimpleNamespace(cuda_stream=stream),
            SimpleNamespace(ptr=stream),
            SimpleNamespace(native_handle=stream),
            SimpleNamespace(__cuda_stream__=lambda: (0, stream)),
        ):
            self.scale.launch(None, 1.0, 0, grid=1, stream=given)
        self.assertEqual([each.stream for each in launches], [stream] * 4)
        for given in ("default", -1, True):
            self.refused("`stream` is ", "scale", None, 1.0, 0, stream=given)

    def test_the_launch_waits_for_other_streams(self):
        first, second = device.new_stream(), device.new_stream()
        a, b, total = Array([1], stream=first), Array([2], stream=second), Array([0], stream=None)
        self.ops["add"].launch(a, b, total, 1, grid=1)
        self.assertEqual((launches[0].stream, self.waits()), (first, [(first, second, 0)]))

    def test_a_default_stream_is_that_of_the_launchs_gpu(self):
        device.use(1)
        values, stream = Array([1]), device.new_stream()
        device.use(0)
        self.scale.launch(values, 1.0, 1, grid=1, stream=stream)
        self.assertEqual(self.waits(), [(stream, 0, 1)])
        device.call("cuCtxGetDevice", byref(current := ctypes.c_int(-1)))
        self.assertEqual(current.value, 0)

    def test_a_failure_of_the_driver_is_an_exception(self):
        stream = device.new_stream()
        for entry_point in (b"cuEventRecord", b"cuStreamWaitEvent", b"cuPointerGetAttributes"):
            simulated.controls.sim_fail_calls(entry_point, 700)
            with self.assertRaisesRegex(cubinet.Error, "CUDA_ERROR_ILLEGAL_ADDRESS") as caught:
                self.scale.launch(Array([1]), 1.0, 1, grid=1, stream=stream)
            simulated.controls.sim_fail_calls(entry_point, 0)
            self.assertEqual((caught.exception.driver_error, launches), (700, []))


class Lifetimes(simulated.TestCase):
    def launch_temporary(self, stream):
        values = numpy.ones(1, "f4")
        self.scale.launch(Exporter(values), 2.0, 1, grid=1, stream=stream)
        return weakref.ref(values)

    def test_a_temporary_lives_until_its_own_stream_is_done(self):
        slow, quick = device.new_stream(), device.new_stream()
        hold_up(slow)
        first, second = self.launch_temporary(slow), self.launch_temporary(quick)
        self.assertTrue(is_released(second))
        self.assertFalse(is_released(first, seconds=0.1))
        hold_up(slow, False)
        self.assertTrue(is_released(first))

    def test_an_interrupt_during_a_launch_loses_nothing(self):
        stream = device.new_stream()
        hold_up(stream)
        values = numpy.ones(1, "f4")
        held = weakref.ref(values)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        simulated.controls.sim_interrupt_launches()
        try:
            with self.assertRaises(KeyboardInterrupt):
                self.scale.launch(Exporter(values), 2.0, 1, grid=1, stream=stream)
        finally:
            simulated.controls.sim_observe_launches(simulated.observe)
        del values
        gc.collect()
        self.assertFalse(is_released(held, seconds=0.05))
        hold_up(stream, False)
        self.assertTrue(is_released(held))

    def test_an_array_is_held_only_if_its_stream_is_another(self):
        stream = device.new_stream()
        hold_up(stream)
        own, other = Array([1], stream=stream), Array([1])
        for values in (own, other):
            self.scale.launch(values, 1.0, 1, grid=1, stream=stream)
        own, other, values = weakref.ref(own), weakref.ref(other), None
        self.assertEqual((own(), is_released(other, seconds=0.05)), (None, False))
        hold_up(stream, False)
        self.assertTrue(is_released(other))

    def test_a_capture_is_not_disturbed(self):
        stream, elsewhere = device.new_stream(), device.new_stream()
        values, exporter = Array([1]), Exporter(numpy.ones(1, "f4"))
        jax = type("Array", (Exporter,), {"__module__": "jaxlib"})(numpy.ones(1, "f4"))
        device.call("cuStreamBeginCapture_v2", c_void_p(stream), 0)
        self.ops["add"].launch(jax, None, None, 0, grid=1, stream=stream)
        self.ops["add"].launch(values, exporter, values, 1, grid=1, stream=stream)
        self.assertTrue(is_released(self.launch_temporary(elsewhere)))
        device.call("cuStreamEndCapture", c_void_p(stream), byref(graph := c_void_p()))
        device.call("cuGraphInstantiateWithFlags", byref(ready := c_void_p()), graph, c_void_p())
        for _ in range(2):
            device.call("cuGraphLaunch", ready, c_void_p(stream))
        self.assertEqual((values.tolist(), self.waits()), ([3], []))
        self.assertEqual((exporter.streams, jax.streams), ([-1], [None]))
